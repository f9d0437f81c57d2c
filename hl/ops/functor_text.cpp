#include "hl/ops/functor_text.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "hl/core/apply_layout.h"
#include "hl/core/reduce_layout.h"

namespace hl::detail {
namespace {

constexpr size_t kMaxTextBytes = size_t{1} << 20;
constexpr int kMaxFields = 16;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool in_word(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_reserved(std::string_view name) {
  constexpr std::string_view kWords[] = {"T", "p", "const", "float", "double", "int"};
  return std::ranges::contains(kWords, name) || name.starts_with("hl_") || name.starts_with("HL_");
}

// Splits C into words and single characters, without spaces and comments.
class Tokens {
 public:
  explicit Tokens(std::string_view source) : rest_(source) { take(); }

  /// Empty at the end.
  std::string_view peek() const { return next_; }

  std::string_view take() {
    skip_blanks();
    const size_t word = std::ranges::find_if_not(rest_, in_word) - rest_.begin();
    const std::string_view token = rest_.substr(0, std::max<size_t>(word, 1));
    rest_.remove_prefix(token.size());
    return std::exchange(next_, token);
  }

  bool accept(std::string_view token) { return next_ == token && !take().empty(); }

 private:
  void skip_blanks() {
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\f\v"), rest_.size()));
      const std::string_view start = rest_.substr(0, 2);
      if (start != "//" && start != "/*") return;
      const std::string_view close = start == "//" ? "\n" : "*/";
      const size_t end = rest_.find(close, 2);
      rest_.remove_prefix(end == std::string_view::npos ? rest_.size() : end + close.size());
    }
  }

  std::string_view rest_;
  std::string_view next_;
};

// Without the byte order mark that some editors put first.
std::string text_of(const char* function, const char* name, const char* given) {
  if (given == nullptr) fail(function, text(name, " is null"));
  std::string_view source = given;
  if (source.size() > kMaxTextBytes) {
    fail(function, text(name, " has ", source.size(), " bytes; the limit is ", kMaxTextBytes));
  }
  if (source.starts_with("\xef\xbb\xbf")) source.remove_prefix(3);
  return std::string(source);
}

class DeclarationParser {
 public:
  DeclarationParser(const char* function, const char* argument, const char* given)
      : function_(function),
        argument_(argument),
        source_(text_of(function, argument, given)),
        tokens_(source_) {}

  /// Adds each name to `taken`, and refuses one that is there.
  std::vector<Declaration> list(size_t most, bool references, std::vector<std::string>& taken) {
    std::vector<Declaration> declarations;
    do {
      if (declarations.size() == most) refuse(text("it may declare at most ", most, " names"));
      const Declaration& next = declarations.emplace_back(declaration());
      if (!references && next.role != Role::input) refuse(next.name + " may not be a reference");
      if (is_reserved(next.name) || std::ranges::contains(taken, next.name)) {
        refuse(text("the name ", next.name, " is taken"));
      }
      taken.push_back(next.name);
    } while (tokens_.accept(","));
    if (!tokens_.peek().empty()) expected("a comma");
    return declarations;
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    constexpr size_t kShown = 200;
    fail(function_, text(argument_, " is \"", source_.substr(0, kShown),
                         source_.size() > kShown ? "...\": " : "\": ", problem));
  }

 private:
  Declaration declaration() {
    Declaration declared;
    declared.is_const = tokens_.accept("const");
    if (tokens_.accept("float")) {
      declared.type = HL_F32;
    } else if (tokens_.accept("double")) {
      declared.type = HL_F64;
    } else if (tokens_.accept("int")) {
      declared.type = HL_I32;
    } else if (!tokens_.accept("T")) {
      expected("T, float, double or int");
    }
    declared.is_const = tokens_.accept("const") || declared.is_const;
    if (tokens_.accept("&") && !declared.is_const) declared.role = Role::output;
    const std::string_view name = tokens_.peek();
    if (name.empty() || !in_word(name[0]) || is_digit(name[0])) expected("a name");
    declared.name = tokens_.take();
    return declared;
  }

  [[noreturn]] void expected(const char* what) const {
    const std::string_view found = tokens_.peek();
    if (found.empty()) refuse(text("expected ", what, " at the end"));
    if (static_cast<unsigned char>(found[0]) > '~')
      refuse(text("expected ", what, ", but found a character that is not ASCII"));
    refuse(text("expected ", what, ", but found ", found));
  }

  const char* function_;
  const char* argument_;
  std::string source_;
  Tokens tokens_;
};

int scalars_named_in(std::string_view statements) {
  int count = 0;
  for (Tokens tokens(statements); !tokens.peek().empty();) {
    const std::string_view token = tokens.take();
    if (token == ".") tokens.accept("p");
    if (token != "p" || !tokens.accept("[")) continue;
    if (tokens.peek().empty() || !is_digit(tokens.peek()[0])) continue;
    const auto index = static_cast<int>(std::min<uint64_t>(
        std::strtoull(std::string(tokens.take()).c_str(), nullptr, 0), INT32_MAX - 1));
    if (tokens.accept("]")) count = std::max(count, index + 1);
  }
  return count;
}

FunctorText completed(FunctorText parsed, const std::string& declarations) {
  parsed.identity = declarations;
  for (const std::string* part : {&parsed.body, &parsed.init, &parsed.merge, &parsed.finish}) {
    parsed.identity += '\0' + *part;
    parsed.least_scalars = std::max(parsed.least_scalars, scalars_named_in(*part));
  }
  parsed.hash = std::hash<std::string>{}(parsed.identity);
  return parsed;
}

}  // namespace

FunctorText FunctorText::elementwise(const char* function, const char* parameters,
                                     const char* body) {
  FunctorText parsed;
  std::vector<std::string> taken;
  DeclarationParser parser(function, "parameters", parameters);
  std::vector<Declaration>& all = parsed.parameters = parser.list(kMaxOperands, true, taken);
  const auto is_input = [](const Declaration& one) { return one.role == Role::input; };
  if (std::ranges::all_of(all, is_input)) {
    parser.refuse("the functor writes nothing; mark an output with &, as in \"T& a, T b\"");
  }
  if (std::ranges::none_of(all, is_input)) {
    for (Declaration& one : all) one.role = Role::maybe_output;
  }
  parsed.body = text_of(function, "body", body);
  return completed(std::move(parsed), parameters);
}

FunctorText FunctorText::aggregate(const char* function, const char* inputs, const char* state,
                                   const char* init, const char* map, const char* merge,
                                   const char* finish) {
  FunctorText parsed;
  std::vector<std::string> taken = {"index", "other", "out", "count"};
  parsed.parameters =
      DeclarationParser(function, "inputs", inputs).list(kMaxReduceInputs, false, taken);
  DeclarationParser fields(function, "state", state);
  parsed.state = fields.list(kMaxFields, false, taken);
  for (const Declaration& field : parsed.state) {
    if (field.is_const) fields.refuse(field.name + " may not be const");
  }
  parsed.init = text_of(function, "init", init != nullptr ? init : "");
  parsed.body = text_of(function, "map", map);
  parsed.merge = text_of(function, "merge", merge);
  parsed.finish = text_of(function, "finish", finish);
  return completed(std::move(parsed), text(inputs, '\0', state));
}

}  // namespace hl::detail
