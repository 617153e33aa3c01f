farpoint_test(data . farpoint::data turbojpeg z)
