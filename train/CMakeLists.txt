farpoint_library(train ".;prepare;optimise;refine;learn"
  PUBLIC  farpoint::evaluate farpoint::explain farpoint::flag
         farpoint::memory farpoint::outputs)
