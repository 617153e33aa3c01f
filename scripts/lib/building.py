#!/usr/bin/env python3
"""Prints a simulated office's hourly readings as CSV. The column to predict is power_kw."""

import argparse
import datetime
import math
import random
import signal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365, help="how many")
    parser.add_argument("--after", type=int, default=0, metavar="DAYS", help="of the same history")
    parser.add_argument(
        "--faulty", action="store_true", help="on the last day, the thermometer gives Fahrenheit"
    )
    args = parser.parse_args()

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    rng = random.Random(0)
    weather = tenants = 0.0  # Each wanders: over days, and over months.
    print("reading,time,outside_c,humidity,power_kw")
    hours = 24 * (args.after + args.days)
    for hour in range(hours):
        time = datetime.datetime(2025, 1, 1) + datetime.timedelta(hours=hour)
        weather = 0.98 * weather + rng.gauss(0, 0.6)
        tenants = 0.9995 * tenants + rng.gauss(0, 0.1)
        season, sun = math.cos(2 * math.pi * hour / 8766), math.cos(math.pi * (time.hour - 15) / 12)
        outside = 12 - 9 * season + 4 * sun + weather
        humidity = 65 - 12 * sun + rng.gauss(0, 6)
        busy = time.weekday() < 5 and 8 <= time.hour < 18
        power = 60 + 45 * busy + 1.5 * abs(outside - 16) + hour / 900 + tenants + rng.gauss(0, 2)
        if args.faulty and hour >= hours - 24:
            outside = 32 + 1.8 * outside
        moisture = "n/a" if hour % 53 == 1 else f"{humidity:.0f}%"
        if hour >= 24 * args.after:
            print(f"R{hour:05},{time:%Y-%m-%d %H:%M},{outside:.1f},{moisture},{power:.1f}")


if __name__ == "__main__":
    main()
