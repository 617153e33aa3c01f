#pragma once

namespace farpoint {

// The float32 flops a second of one core, on multiply-adds that touch no memory.
double FmaPeak();

}  // namespace farpoint
