// A functor as the user wrote it, with its declarations parsed. The statements are left to the
// device's compiler.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hl/core/c_types.h"
#include "hl/core/role.h"

namespace hl::detail {

/// A parameter, or a field of an aggregate's state.
struct Declaration {
  std::optional<hl_dtype> type;  // HL_F32, HL_F64 or HL_I32; nothing for T.
  bool is_const = false;
  Role role = Role::input;
  std::string name;
};

struct FunctorText {
  /// These throw hl::Error for declarations that do not parse.
  HL_API static FunctorText elementwise(const char* function, const char* parameters,
                                        const char* body);
  HL_API static FunctorText aggregate(const char* function, const char* inputs, const char* state,
                                      const char* init, const char* map, const char* merge,
                                      const char* finish);

  bool is_aggregate() const { return !state.empty(); }

  std::vector<Declaration> parameters;
  std::string body;  // An aggregate's map.
  std::vector<Declaration> state;
  std::string init;
  std::string merge;
  std::string finish;

  int least_scalars = 0;  // One more than the largest i of a p[i] that is spelled with digits.
  std::string identity;   // Equal for equal texts.
  size_t hash = 0;        // Of `identity`.
};

}  // namespace hl::detail
