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
using std::to_string;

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
    if (read(bytes, 4) != 4) fail("truncated: it ends inside the 16-byte IDX header");
    return uint32_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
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
  constexpr uint32_t kImagesOfBytes = 2051;
  Reader reader(path);
  if (const uint32_t magic = reader.read_header_word(); magic != kImagesOfBytes) {
    reader.fail("not an IDX file of images: its magic number is " + to_string(magic) + ", not " +
                to_string(kImagesOfBytes));
  }
  const int64_t count = reader.read_header_word();
  const int64_t height = reader.read_header_word();
  const int64_t width = reader.read_header_word();
  const std::string promise = "the header promises " + to_string(count) + " images of " +
                              to_string(height) + " x " + to_string(width);
  if (count == 0 || height == 0 || width == 0) reader.fail("empty: " + promise);
  if (count > kMaxPixels / height / width) {
    reader.fail("oversized: " + promise + ", past the limit of " + to_string(kMaxPixels) +
                " pixels");
  }

  // Memory grows with the data that arrives, not with what the header claims.
  const int64_t total = count * height * width;
  Images images{static_cast<int>(count), static_cast<int>(height), static_cast<int>(width), {}};
  for (int64_t done = 0; done < total;) {
    const auto wanted = static_cast<int>(std::min<int64_t>(total - done, 1 << 22));
    images.pixels.resize(done + wanted);
    const int got = reader.read(&images.pixels[done], wanted);
    done += got;
    if (got < wanted) {
      reader.fail("truncated: " + promise + ", but only " + to_string(done) + " of " +
                  to_string(total) + " pixels follow");
    }
  }
  if (char extra = 0; reader.read(&extra, 1) != 0) {
    reader.fail("oversized: " + promise + ", but more data follows them");
  }
  return images;
}

fs::path find_training_images(const fs::path& folder) {
  for (const char* name :
       {"train-images-idx3-ubyte.gz", "train-images-idx3-ubyte", "train-images.idx3-ubyte"}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  throw Error((folder / "train-images-idx3-ubyte[.gz]").string() +
              ": missing; install the package dataset-fashion-mnist, or name the folder that holds "
              "the file with --data_dir");
}

}  // namespace hl::examples
