// The order of the sorts, as unsigned integers, so that every device and method finds the same one.
#pragma once

#include "hl/core/dtype.h"

namespace hl::detail {

/// Word is the unsigned type of the elements' size.
template <class Word>
class SortOrder {
 public:
  SortOrder(hl_dtype dtype, bool descending)
      : infinity_(infinity_of(dtype)), flip_(descending ? kOnes : Word{0}) {}

  /// Equal values have one key: both zeros do, and every NaN has the last.
  HL_HOST_DEVICE HL_INLINE Word key_of(Word bits) const {
    if (infinity_ == 0) return bits ^ kSign ^ flip_;
    const Word magnitude = bits & (kSign - 1);
    const Word ascending = bits == magnitude ? kSign + magnitude : kSign - magnitude;
    return magnitude > infinity_ ? kOnes : static_cast<Word>(ascending ^ flip_);
  }

  /// The same order, but no two bit patterns share a key. The NaNs of one sign would come first,
  /// and wrap around to the end.
  HL_INLINE Word unique_key_of(Word bits) const {
    return static_cast<Word>((bits ^ kSign ^ turned(bits) ^ flip_) - nans());
  }
  HL_INLINE Word bits_of(Word unique_key) const {
    const auto signed_key = static_cast<Word>((unique_key + nans()) ^ flip_ ^ kSign);
    return signed_key ^ turned(signed_key);
  }

 private:
  static constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);
  static constexpr Word kOnes = static_cast<Word>(~Word{0});

  // 0 for integers.
  static Word infinity_of(hl_dtype dtype) {
    constexpr uint64_t kBits[kDtypeCount] = {0x7f800000, uint64_t{0x7ff} << 52, 0x7c00, 0x7f80, 0};
    return static_cast<Word>(kBits[dtype]);
  }

  // The bits to invert, as a negative float's magnitude grows the wrong way.
  HL_INLINE Word turned(Word bits) const {
    const auto negative = static_cast<Word>(Word{0} - (bits >> (8 * sizeof(Word) - 1)));
    return negative & (infinity_ == 0 ? 0 : kSign - 1);
  }
  HL_INLINE Word nans() const { return infinity_ == 0 ? 0 : kSign - 1 - infinity_; }

  Word infinity_;
  Word flip_;
};

}  // namespace hl::detail
