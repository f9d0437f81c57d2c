#pragma once

#include <hl_matrix.h>

#include <filesystem>

namespace train {

/// The command line's options. settings.cpp describes each.
struct Settings {
  std::string device;
  int threads;
  std::filesystem::path data_dir;
  std::vector<int> layers;
  hl::Activation activation;
  std::string optimizer;
  double rate;
  bool bfloat16;
  int batch;
  int epochs;
  int64_t max_steps;
  uint64_t seed;
  bool replay;
  int report_every;
  bool profile;
};

/// After gflags has parsed them. Throws for a bad value.
Settings read_settings();

/// Unless `holds`, throws an error whose message is the pieces.
template <class... Piece>
void require(bool holds, const Piece&... pieces) {
  if (holds) return;
  std::ostringstream message;
  (message << ... << pieces);
  throw std::runtime_error(message.str());
}

}  // namespace train
