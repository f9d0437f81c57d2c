# A script: writes OUTPUT, a C++ file whose function NAME gives the text of FILES, relative to ROOT.

set(entries "")
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" contents)
  string(APPEND entries "{\"${path}\", R\"hl_embedded(${contents})hl_embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"hl/core/embedded_file.h\"

const std::vector<hl::detail::EmbeddedFile>& hl::detail::${NAME}() {
  static const auto* files = new std::vector<EmbeddedFile>{
${entries}};
  return *files;
}
")
