// What a program needs to answer rows in process. Link farpoint::predict.
#pragma once

#include "model/base/thread_pool.h"
#include "model/data/rows.h"
#include "model/predict/predictions.h"
#include "model/predict/predictor.h"
#include "model/store/model_file.h"
