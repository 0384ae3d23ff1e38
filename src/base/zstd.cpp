#include "base/zstd.h"

#include <zstd.h>

#include <memory>

namespace dsh::zstd {
namespace {

constexpr size_t max_frame_bytes = size_t{1} << 30;
constexpr size_t max_trusted_size = size_t{64} << 20;

}  // namespace

bool starts_with_frame(std::string_view bytes) { return bytes.starts_with("\x28\xB5\x2F\xFD"); }

std::string compress(std::string_view plain) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  std::string frame;
  frame.resize_and_overwrite(ZSTD_compressBound(plain.size()), [&](char* out, size_t room) {
    const size_t size = ZSTD_compress2(context.get(), out, room, plain.data(), plain.size());
    DSH_ASSERT(!ZSTD_isError(size));
    return size;
  });
  return frame;
}

Result<std::string> take_frame(std::string_view& rest) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_inBuffer in{rest.data(), rest.size(), 0};
  std::string plain;
  size_t filled = 0;
  // The size that a frame declares is only a first guess, since it may be the damaged part.
  const unsigned long long declared = ZSTD_getFrameContentSize(rest.data(), rest.size());
  for (size_t room = declared <= max_trusted_size ? declared + 1 : 8192; room <= max_frame_bytes; room *= 2) {
    plain.resize(room);
    ZSTD_outBuffer out{plain.data(), room, filled};
    const size_t wanted = ZSTD_decompressStream(context.get(), &out, &in);
    filled = out.pos;
    if (ZSTD_isError(wanted)) return fail("DAMAGED", "a compressed frame is damaged: {}", ZSTD_getErrorName(wanted));
    if (wanted == 0) {
      rest.remove_prefix(in.pos);
      plain.resize(filled);
      return plain;
    }
    if (filled < room) return fail("CUT_SHORT", "a compressed frame is cut short");
  }
  return fail("DAMAGED", "a compressed frame holds more than {} bytes", max_frame_bytes);
}

}  // namespace dsh::zstd
