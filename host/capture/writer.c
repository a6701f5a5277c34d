#include "host/capture/writer.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"

#include <string.h>
#include <unistd.h>

static bool write_at(const CaptureWriter *writer, uint64_t offset, const void *data, size_t bytes) {
  if (lseek(writer->fd, (off_t)offset, SEEK_SET) >= 0 && write_all(writer->fd, data, bytes)) return true;
  return fail_errno("the file cannot be written");
}

static bool append(CaptureWriter *writer, const void *data, Extent *extent) {
  extent->offset = writer->end;
  writer->end += extent->bytes;
  return write_at(writer, extent->offset, data, extent->bytes);
}

bool capture_write(CaptureWriter *writer, const void *data, size_t bytes, Extent *extent) {
  *extent = (Extent){.bytes = bytes, .checksum = capture_checksum(data, bytes)};
  return append(writer, data, extent);
}

static bool is_zeros(const char *data, size_t bytes) { return !*data && !memcmp(data, data + 1, bytes - 1); }

bool capture_write_piece(CaptureWriter *writer, const void *data, size_t bytes, const Extent *earlier,
                         Extent *extent) {
  *extent = (Extent){.bytes = bytes};
  if (is_zeros(data, bytes)) return true;
  extent->checksum = capture_checksum(data, bytes);
  if (!earlier || !checksums_agree(earlier->checksum, extent->checksum)) return append(writer, data, extent);
  *extent = *earlier;
  return true;
}

bool capture_write_launch(CaptureWriter *writer, const SavedLaunch *launch) {
  CaptureHeader header = {.version = CAPTURE_VERSION};
  memcpy(header.magic, CAPTURE_MAGIC, sizeof header.magic);
  if (!capture_write(writer, launch, sizeof *launch, &header.launch)) return false;
  header.file_bytes = writer->end;
  return write_at(writer, 0, &header, sizeof header);
}
