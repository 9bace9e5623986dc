// SIGINT and SIGTERM. They end the program at once with status 130, unless a job has asked for time
// to save its work; then the first only raises a flag.
#pragma once

namespace ppl::cli {

inline constexpr int interrupted_status = 130;

void catch_stop_signals();
void defer_first_stop();
bool stop_requested();

}  // namespace ppl::cli
