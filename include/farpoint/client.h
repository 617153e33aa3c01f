// What a program needs to ask `farpoint serve`. Link farpoint::client.
#pragma once

#include "client/client.h"
