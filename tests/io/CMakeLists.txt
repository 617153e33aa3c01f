farpoint_test(io . farpoint::io turbojpeg z)
