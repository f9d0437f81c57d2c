// Looks at what one target made of a trial, and words the first fault.
#pragma once

#include "hl/parity/expectation.h"

namespace hl::parity {

/// Each finds_ function takes the operands' memory after the call.
class Inspection {
 public:
  using Images = std::vector<Image>;

  Inspection(const Subject& subject, const Options& options, const Trial& trial, const char* target)
      : subject_(subject), options_(options), trial_(trial), target_(target) {}

  /// Into padding, or into an input.
  bool finds_stray_write(const Images& after);
  bool finds_error(const Images& after, const Expectation& expectation);
  bool finds_disagreement(const Images& after, const Images& others, const char* other_target,
                          const Expectation& expectation);
  /// `others` come from the rearranged trial.
  bool finds_other_bits(const Images& after, const Images& others);
  void note_exception(const Error& error);

  std::string report() const;

 private:
  struct Position {
    int operand;
    int i;
    int j;
  };

  template <class IsFault>
  std::optional<Position> find(bool written, IsFault is_fault) const;

  bool note_mismatch(Position at, const Images& after, const std::string& source, Real wanted,
                     Real allowed);
  std::string values_of(int operand) const;

  const Subject& subject_;
  const Options& options_;
  const Trial& trial_;
  const char* target_;
  std::string problem_;
  std::optional<Position> position_;
};

}  // namespace hl::parity
