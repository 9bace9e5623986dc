#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "cli/signals.hpp"
#include "ppl/log.hpp"
#include "ppl/memory.hpp"

namespace ppl::cli {
namespace {

using namespace std::chrono_literals;

double in_seconds(std::chrono::duration<double> time) { return time.count(); }

std::string format_duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

/// A line that wraps cannot be drawn over, so the bar gives way, and then the text is cut. Work
/// with no known end, whose share done is NaN, has no bar.
std::string fitted_to_screen(double done, const std::string& text) {
  constexpr std::int64_t least_bar = 4;
  constexpr std::int64_t most_bar = 24;
  winsize screen{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &screen);
  const std::int64_t room = (screen.ws_col > 0 ? screen.ws_col : 80) - 1;
  const std::int64_t bar = std::min(room - std::ssize(text) - 3, most_bar);
  if (bar < least_bar || std::isnan(done)) return text.substr(0, room);
  const std::string filled(static_cast<std::size_t>(done * static_cast<double>(bar)), '#');
  return fmt::format("[{:{}}] {}", filled, bar, text);
}

}  // namespace

Terminal::Terminal(Verbosity verbosity)
    : verbosity_(verbosity),
      interactive_(can_redraw()),
      reading_([this](std::string_view data, double done) { on_reading(data, done); }) {
  redirect_warnings([this](std::string_view text) { on_warning(text); });
}

Terminal::~Terminal() {
  erase_bar();
  redirect_warnings({});
}

// Until now there was nothing to save.
void Terminal::begin() { defer_first_stop(); }

bool Terminal::interrupted() const { return stop_requested(); }

void Terminal::after_step(const spec::Progress& progress) {
  const Clock::time_point now = Clock::now();
  // The first step also pays for the arena, so it predicts nothing.
  if (!mark_ || mark_->attempt != progress.attempt) {
    mark_ = {progress.attempt, progress.step, now};
    elbo_sum_ = 0;
    elbo_count_ = 0;
  }
  const Mark first = *mark_;
  elbo_sum_ += progress.elbo;
  ++elbo_count_;
  if (progress.step > first.step && !is_due(now)) return;

  const bool has_end = progress.steps > 0;
  std::string text = fmt::format("step {}{}, ELBO {:.6g}", progress.step,
                                 has_end ? fmt::format(" of {}", progress.steps) : "",
                                 elbo_sum_ / static_cast<double>(elbo_count_));
  if (progress.attempts > 1) {
    text = fmt::format("fit {} of {}, {}", progress.attempt + 1, progress.attempts, text);
  }
  const auto steps = static_cast<double>(progress.steps);
  const double done = has_end ? static_cast<double>(progress.step) / steps : NAN;
  if (progress.step > first.step) {
    const double seconds = in_seconds(now - first.time);
    const double rate = static_cast<double>(progress.step - first.step) / seconds;
    const double attempts_left = std::max(progress.attempts - progress.attempt, 1) - done;
    text += fmt::format(", {:.{}f} steps/s, {} {}", rate, rate < 10 ? 2 : 0,
                        format_duration(has_end ? attempts_left * steps / rate : seconds),
                        has_end ? "left" : "so far");
  }
  show_progress(done, text);
  elbo_sum_ = 0;
  elbo_count_ = 0;
}

void Terminal::note(std::string_view text) {
  if (verbosity_ == Verbosity::Quiet) return;
  if (interrupted() && !stopping_) {
    stopping_ = true;
    show_line("interrupted; saving the fit so far. Interrupt again to stop at once");
  }
  if (verbosity_ == Verbosity::Verbose) {
    show_line(fmt::format("[{} at most, {:.2f} s] {}", format_bytes(peak_resident_bytes()),
                          in_seconds(Clock::now() - start_), text));
  } else if (interactive_) {
    std::cerr << fmt::format("\r{}\x1B[K", text);
    bar_shown_ = true;
  }
}

void Terminal::print(std::string_view text) {
  erase_bar();
  std::cout << text;
}

void Terminal::on_warning(std::string_view text) {
  if (std::ranges::count(warnings_, text) > 0) return;
  warnings_.emplace_back(text);
  show_line(fmt::format("warning: {}", text));
}

void Terminal::on_reading(std::string_view data, double done) {
  const Clock::time_point now = Clock::now();
  if (now - start_ < 500ms || !is_due(now)) return;
  done = std::clamp(done, 0.0, 1.0);
  show_progress(done, fmt::format("reading {}, {:.0f}%", data, 100 * done));
}

bool Terminal::is_due(Clock::time_point now) const {
  const auto between_lines = verbosity_ == Verbosity::Verbose ? 1000ms : 5000ms;
  return now - last_report_ >= (interactive_ ? 100ms : between_lines);
}

void Terminal::show_progress(double done, const std::string& text) {
  last_report_ = Clock::now();
  if (verbosity_ == Verbosity::Quiet) return;
  if (!interactive_) {
    show_line(text);
    return;
  }
  std::cerr << fmt::format("\r{}\x1B[K", fitted_to_screen(done, text));
  bar_shown_ = true;
}

void Terminal::show_line(std::string_view text) {
  erase_bar();
  std::cerr << fmt::format("{}\n", text);
}

void Terminal::erase_bar() {
  if (bar_shown_) std::cerr << "\r\x1B[K";
  bar_shown_ = false;
}

}  // namespace ppl::cli
