#include "hl/api/classes/text_functor.h"

#include "hl/api/c/functor.h"
#include "hl/core/apply_layout.h"

namespace hl {
namespace {

template <class... Text>
hl_functor* made_by(hl_status (*create)(hl_functor**, Text...),
                    const std::conditional_t<true, std::string, Text>&... texts) {
  hl_functor* functor = nullptr;
  detail::check(create(&functor, texts.c_str()...));
  return functor;
}

}  // namespace

void detail::TextHandle::run_on(OpKind kind, Operand* operands, const bool* read_only,
                                int count) const {
  const char* function = maps(kind) ? "hl::TextFunctor" : "hl::TextAggregate";
  api::check_operand_count(function, *functor_, count);
  const ArgumentNames* names = functor_->names->of_operands.data();
  Operand* all[kMaxOperands];
  for (int i = 0; i < count; ++i) {
    const bool written = maps(kind) ? functor_->text->parameters[i].role != Role::input : i == 0;
    if (written && read_only[i]) {
      fail(function, text(names[i].data, " is const, but the functor may write it"));
    }
    all[i] = &operands[i];
  }
  const Operands prepared(function, kind, names, all, count);
  hl_view views[kMaxOperands];
  for (int i = 0; i < count; ++i) views[i] = operands[i].view;
  auto* call = kind == OpKind::by_row ? hl_functor_reduce_rows : hl_functor_reduce_cols;
  if (maps(kind)) call = hl_functor_apply;
  check(call(prepared.context(), functor(), views, count, scalars_.data(),
             static_cast<int>(scalars_.size())));
  prepared.finish();
}

TextFunctor::TextFunctor(const std::string& parameters, const std::string& body)
    : TextHandle(made_by(hl_functor_create, parameters, body)) {}

TextAggregate::TextAggregate(const std::string& inputs, const std::string& state,
                             const std::string& init, const std::string& map,
                             const std::string& merge, const std::string& finish)
    : TextHandle(made_by(hl_functor_create_aggregate, inputs, state, init, map, merge, finish)) {}

}  // namespace hl
