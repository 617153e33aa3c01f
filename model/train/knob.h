#pragma once
#include <cstdlib>
#include <string>
inline double Knob(const char* name, double fallback) {
  const char* text = std::getenv((std::string("K_") + name).c_str());
  return text ? std::atof(text) : fallback;
}
