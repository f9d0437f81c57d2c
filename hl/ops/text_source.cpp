#include "hl/ops/text_source.h"

namespace hl::detail {
namespace {

constexpr const char* kUnaryFunctions[] = {
    "exp",   "exp2", "expm1", "log",  "log2", "log10", "log1p", "sin",   "cos",    "tan",   "asin",
    "acos",  "atan", "sinh",  "cosh", "tanh", "asinh", "acosh", "atanh", "erf",    "erfc",  "sqrt",
    "rsqrt", "cbrt", "floor", "ceil", "rint", "round", "trunc", "fabs",  "lgamma", "tgamma"};
constexpr const char* kBinaryFunctions[] = {"pow",      "atan2", "fmod", "hypot",
                                            "copysign", "fmax",  "fmin"};
constexpr const char* kPreludeFunctions[] = {"abs",     "min",      "max",       "clamp",
                                             "fma",     "isnan",    "isinf",     "isfinite",
                                             "sigmoid", "softplus", "normal_cdf"};

// Each name, and its twin for float, then stands for hl's version.
std::string math_functions() {
  std::string defined;
  std::string renamed;
  const auto rename = [&](const std::string& name, const char* f) {
    renamed += text("#undef ", name, "\n#define ", name, " hl_", f, "\n");
  };
  const auto add = [&](const char* macro, const char* f) {
    defined += text(macro, '(', f, ")\n");
    rename(f, f);
    rename(text(f, 'f'), f);
  };
  for (const char* f : kUnaryFunctions) add("HL_UNARY", f);
  for (const char* f : kBinaryFunctions) add("HL_BINARY", f);
  for (const char* f : kPreludeFunctions) rename(f, f);
  rename("fmaf", "fma");
  return defined + renamed;
}

// One of the user's texts as a function.
class Function {
 public:
  Function(const TextCall& call, const char* name, const std::string& statements)
      : call_(call), name_(name), statements_(statements) {}

  Function& plain(const char* parameter) {
    parameters_ += text(parameter, ", ");
    return *this;
  }

  Function& output(const char* type, const std::string& name, const std::string& pointer) {
    opening_ += text("HL_BIND(", type, ", ", name, ", ", pointer, ") ");
    closing_ += text("HL_KEEP(", name, ", ", pointer, ") ");
    return *this;
  }

  Function& operands() {
    int position = 0;
    for (const Declaration& operand : call_.text->parameters) {
      const char* type = c_type_of(call_.type_of(operand));
      const std::string pointer = text("hl_", position++);
      plain(text(type, "* ", pointer).c_str());
      if (operand.role != Role::input) {
        output(type, operand.name, pointer);
      } else {
        opening_ +=
            text(operand.is_const ? "const " : "", type, ' ', operand.name, " = *", pointer, "; ");
      }
    }
    return *this;
  }

  /// The fields of *state.
  Function& fields(const char* state) {
    for (const Declaration& field : call_.text->state) {
      output(c_type_of(call_.type_of(field)), field.name, text("&(", state, ")->", field.name));
    }
    return *this;
  }

  std::string declaration() const { return head() + ";\n"; }

  // The blank line ends a comment that ends in a backslash.
  std::string definition() const {
    return text("#line 1 \"declarations\"\n", head(), " { ", opening_, "\n#line 1 \"", name_,
                "\"\n", statements_, "\n\n#line 1 \"after ", name_, "\"\n; HL_DONE ", closing_,
                "}\n");
  }

 private:
  std::string head() const {
    return text("HL_FUNCTION void hl_", name_, '(', parameters_, "const T* p)");
  }

  const TextCall& call_;
  const char* name_;
  const std::string& statements_;
  std::string parameters_;
  std::string opening_;
  std::string closing_;
};

std::vector<Function> functions_of(const TextCall& call) {
  const FunctorText& functor = *call.text;
  if (!functor.is_aggregate()) return {Function(call, "body", functor.body).operands()};
  const auto on_state = [&](const char* name, const std::string& statements) {
    return Function(call, name, statements).plain("hl_state* hl_own").fields("hl_own");
  };
  return {on_state("init", functor.init),
          on_state("map", functor.body).operands().plain("int index"),
          on_state("merge", functor.merge).plain("hl_state other"),
          Function(call, "finish", functor.finish)
              .plain("hl_result* hl_out, hl_state hl_own, int count")
              .output("hl_result", "out", "hl_out")
              .fields("&hl_own")};
}

}  // namespace

const char* c_type_of(hl_dtype dtype) {
  if (dtype == HL_I32) return "int";
  return dtype == HL_F64 ? "double" : "float";
}

std::string text_declarations(const TextCall& call) {
  const bool integers = call.compute == HL_I32;
  std::string source =
      text(math_functions(), "#line 1 \"declarations\"\ntypedef ", c_type_of(call.compute),
           " T; typedef struct { T at[", call.scalar_slots(),
           "]; } hl_scalars; HL_CONSTANT T highest = ", integers ? "INT_MAX" : "INFINITY",
           ", lowest = ", integers ? "INT_MIN" : "-INFINITY", "; ");
  if (call.text->is_aggregate()) {
    source += text("typedef ", c_type_of(call.dtypes[0]), " hl_result; typedef struct { ");
    for (const Declaration& field : call.text->state) {
      source += text(c_type_of(call.type_of(field)), ' ', field.name, "; ");
    }
    source += "} hl_state;\n";
  }
  for (const Function& function : functions_of(call)) source += function.declaration();
  return source;
}

std::string text_definitions(const TextCall& call) {
  std::string source;
  for (const Function& function : functions_of(call)) source += function.definition();
  return source;
}

void fail_to_compile(const TextCall& call, const std::string& compiler, std::string log) {
  log.erase(log.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  fail(call.function,
       text("the functor does not compile with ", compiler, ", where T is ",
            c_type_of(call.compute), ":\n", log),
       HL_ERROR_COMPILE);
}

}  // namespace hl::detail
