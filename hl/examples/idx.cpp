#include "hl/examples/idx.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "hl/core/error.h"

namespace hl::examples {
namespace {

namespace fs = std::filesystem;
using detail::text;

class Reader {
 public:
  explicit Reader(const fs::path& path) : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (file_ == nullptr) fail(std::strerror(errno));
  }

  // Returns how many bytes there were, which is fewer only at the end of the data.
  int read(void* to, int bytes) {
    const int got = gzread(file_.get(), to, bytes);
    const int cause = errno;
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) fail(std::strerror(cause));
    if (status == Z_BUF_ERROR) fail("truncated: the gzip data ends early");
    if (status != Z_OK) fail("damaged: the gzip data is invalid or fails its checksum");
    return got;
  }

  uint32_t read_header_word() {
    uint8_t bytes[4];
    if (read(bytes, 4) != 4) fail("truncated: it ends inside the IDX header");
    return uint32_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
  }

  void expect_magic(uint32_t wanted, const char* contents) {
    if (const uint32_t magic = read_header_word(); magic != wanted) {
      fail(
          text("not an IDX file of ", contents, ": its magic number is ", magic, ", not ", wanted));
    }
  }

  // The rest of the file, which must be `total` values. `promise` is what the header says.
  std::vector<uint8_t> read_values(double total, const char* unit, const std::string& promise) {
    const std::string claim = "the header promises " + promise;
    if (total == 0) fail("empty: " + claim);
    if (total > kMaxValues) {
      fail(text("oversized: ", claim, ", past the limit of ", kMaxValues, ' ', unit));
    }
    // Memory grows with the data that arrives, not with what the header claims.
    std::vector<uint8_t> values;
    for (int done = 0, count = static_cast<int>(total); done < count;) {
      const int wanted = std::min(count - done, 1 << 22);
      values.resize(done + wanted);
      const int got = read(&values[done], wanted);
      done += got;
      if (got < wanted) {
        fail(text("truncated: ", claim, ", but only ", done, " of ", count, ' ', unit, " follow"));
      }
    }
    if (char extra = 0; read(&extra, 1) != 0) {
      fail("oversized: " + claim + ", but more data follows them");
    }
    return values;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw Error(path_.string() + ": " + problem);
  }

 private:
  fs::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

}  // namespace

Images read_idx_images(const fs::path& path) {
  Reader reader(path);
  reader.expect_magic(2051, "images");
  const uint32_t count = reader.read_header_word();
  const uint32_t height = reader.read_header_word();
  const uint32_t width = reader.read_header_word();
  return {static_cast<int>(count), static_cast<int>(height), static_cast<int>(width),
          reader.read_values(static_cast<double>(count) * height * width, "pixels",
                             text(count, " images of ", height, " x ", width))};
}

std::vector<uint8_t> read_idx_labels(const fs::path& path) {
  Reader reader(path);
  reader.expect_magic(2049, "labels");
  const uint32_t count = reader.read_header_word();
  return reader.read_values(count, "labels", text(count, " labels"));
}

fs::path find_idx_file(const fs::path& folder, const std::string& name) {
  std::string dotted = name;
  dotted.at(name.find("-idx")) = '.';
  for (const std::string& spelling : {name + ".gz", name, dotted + ".gz", dotted}) {
    if (fs::exists(folder / spelling)) return folder / spelling;
  }
  throw Error((folder / name).string() +
              "[.gz]: missing; install the package dataset-fashion-mnist, or name the folder that "
              "holds the file with --data_dir");
}

}  // namespace hl::examples
