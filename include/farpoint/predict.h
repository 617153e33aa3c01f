// What a program needs to answer rows in process. Link farpoint::predict.
#pragma once

#include "farpoint/model_file.h"
#include "farpoint/predictions.h"
#include "farpoint/predictor.h"
#include "farpoint/rows.h"
#include "farpoint/thread_pool.h"
