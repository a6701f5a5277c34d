#include "host/capture/reader.h"

#include "host/base/failure.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_ARGUMENTS = 32764, LARGEST_TEXTURE_HANDLE = 1 << 20 };
#define ADDRESS_LIMIT (UINT64_C(1) << 57)

static bool damaged(const char *what) {
  return fail(FAILURE_ERROR, "it is damaged: %s; copy or capture it again", what);
}

static bool read_at(const CaptureFile *file, uint64_t offset, char *to, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    ssize_t count = pread(file->fd, to + done, bytes - done, (off_t)(offset + done));
    if (count < 0) return fail(FAILURE_ERROR, "%m");
    if (count == 0) return damaged("it has been cut short since it was opened");
    done += count;
  }
  return true;
}

bool capture_read(const CaptureFile *file, const Extent *extent, void *to) {
  if (!extent->offset) return memset(to, 0, extent->bytes);
  if (!read_at(file, extent->offset, to, extent->bytes)) return false;
  if (checksums_agree(capture_checksum(to, extent->bytes), extent->checksum)) return true;
  return damaged("a checksum does not match");
}

static bool is_stored(const CaptureFile *file, const Extent *extent) {
  uint64_t end = file->header.file_bytes;
  return extent->offset >= sizeof file->header && extent->offset <= end &&
         extent->bytes <= end - extent->offset;
}

bool capture_read_bytes(const CaptureFile *file, const Extent *extent, Bytes *to) {
  if (!is_stored(file, extent)) return damaged("a part lies outside it");
  return capture_read(file, extent, bytes_extend(to, extent->bytes));
}

static bool read_header(CaptureFile *file) {
  CaptureHeader *header = &file->header;
  struct stat status;
  if (fstat(file->fd, &status) != 0) return fail(FAILURE_ERROR, "%m");
  if (!S_ISREG(status.st_mode)) return fail(FAILURE_ERROR, "it is not an ordinary file");
  uint64_t size = status.st_size;
  size_t known = size < sizeof *header ? size : sizeof *header;
  if (!read_at(file, 0, (char *)header, known)) return false;
  if (!size) return fail(FAILURE_ERROR, "it is empty; copy or capture it again");
  if (memcmp(header->magic, CAPTURE_MAGIC, known < sizeof header->magic ? known : sizeof header->magic) != 0)
    return fail(FAILURE_ERROR, "it is no capture; `culua profile --capture NAME --to FILE` makes one");
  if (known < sizeof *header) return fail(FAILURE_ERROR, "it is cut short; copy or capture it again");
  if (header->version != CAPTURE_VERSION)
    return fail(FAILURE_ERROR,
                "its format is version %" PRIu64 ", and this culua reads version %d; use a newer culua",
                header->version, CAPTURE_VERSION);
  if (size < header->file_bytes)
    return fail(FAILURE_ERROR,
                "it is cut short, at %" PRIu64 " of %" PRIu64 " bytes; copy or capture it again", size,
                header->file_bytes);
  return size == header->file_bytes || damaged("it goes on past its end");
}

static bool read_tables(CaptureFile *file) {
  SavedLaunch *launch = &file->launch;
  const Extent *whole = &file->header.launch;
  if (whole->bytes != sizeof *launch || !is_stored(file, whole)) return damaged("its header is wrong");
  if (!capture_read(file, whole, launch)) return false;
  const struct {
    const Extent *extent;
    Bytes *bytes;
    size_t unit;
  } tables[] = {
      {&launch->symbol, &file->symbol, 1},
      {&launch->device, &file->device, 1},
      {&launch->cubin, &file->cubin, 1},
      {&launch->parameters, &file->parameters, sizeof(uint32_t)},
      {&launch->arguments, &file->arguments, 1},
      {&launch->names, &file->names, 1},
      {&launch->ranges, &file->ranges, sizeof(SavedRange)},
      {&launch->pieces, &file->pieces, sizeof(SavedPiece)},
      {&launch->textures, &file->textures, sizeof(SavedTexture)},
  };
  for (size_t i = 0; i < COUNT_OF(tables); i++) {
    if (tables[i].extent->bytes % tables[i].unit) return damaged("a table ends within a record");
    if (!capture_read_bytes(file, tables[i].extent, tables[i].bytes)) return false;
  }
  return true;
}

static bool check_code(const CaptureFile *file) {
  const SavedLaunch *launch = &file->launch;
  if (!file->symbol.size || strlen(file->symbol.data) != file->symbol.size)
    return damaged("the kernel has no name");
  if (file->cubin.size < SELFMAG || memcmp(file->cubin.data, ELFMAG, SELFMAG) != 0)
    return damaged("its code is no cubin");
  for (int i = 0; i < 3; i++)
    if (!launch->grid[i] || !launch->block[i] || !launch->cluster[i] != !launch->cluster[0])
      return damaged("the launch has no shape");
  uint64_t total = 0;
  FOR_EACH_IN(uint32_t, size, &file->parameters) {
    if (!*size) return damaged("a parameter has no size");
    total += *size;
  }
  if (total == file->arguments.size && total <= LONGEST_ARGUMENTS) return true;
  return damaged("the arguments do not fit the parameters");
}

static bool is_piece(const CaptureFile *file, const Extent *extent, size_t bytes) {
  return extent->bytes == bytes && (!extent->offset || is_stored(file, extent));
}

static bool check_range(const CaptureFile *file, const SavedRange *range, uint64_t least_address) {
  if (range->kind >= RANGE_KINDS) return damaged("memory is of an unknown kind");
  if (range_is_variable(range) && range->name >= file->names.size) return damaged("a variable has no name");
  if (range->address < least_address || range->address >= ADDRESS_LIMIT)
    return damaged("memory is out of order");
  if (!range->bytes || range->bytes > ADDRESS_LIMIT - range->address)
    return damaged("memory has an absurd size");
  return true;
}

static bool check_memory(const CaptureFile *file) {
  const SavedPiece *piece = (const SavedPiece *)file->pieces.data;
  size_t pieces_left = COUNT_IN(SavedPiece, &file->pieces);
  uint64_t least_address = 1;
  FOR_EACH_IN(SavedRange, range, &file->ranges) {
    if (!check_range(file, range, least_address)) return false;
    least_address = range->address + range->bytes;
    if (pieces_in(range->bytes) > pieces_left) return damaged("some memory is missing");
    pieces_left -= pieces_in(range->bytes);
    for (uint64_t i = 0; i < pieces_in(range->bytes); i++, piece++) {
      size_t bytes = piece_bytes(range->bytes, i);
      if (!is_piece(file, &piece->before, bytes) || !is_piece(file, &piece->after, bytes))
        return damaged("some memory lies outside it");
    }
  }
  return !pieces_left || damaged("some memory has no address");
}

static bool check_textures(const CaptureFile *file) {
  FOR_EACH_IN(SavedTexture, texture, &file->textures) {
    if (texture->kind >= TEXTURE_KINDS || texture->handle > LARGEST_TEXTURE_HANDLE)
      return damaged("a texture is of an unknown kind");
    if (!is_stored(file, &texture->texels)) return damaged("a texture lies outside it");
    bool is_array = texture->kind == TEXTURE_ARRAY;
    uint64_t bytes = is_array ? texture_array_bytes(texture) : 0;
    if (texture->texels.bytes != bytes || (is_array && !bytes))
      return damaged("a texture has the wrong size");
  }
  return true;
}

bool capture_open(CaptureFile *file, int fd) {
  *file = (CaptureFile){.fd = fd};
  if (!read_header(file) || !read_tables(file)) return false;
  return check_code(file) && check_memory(file) && check_textures(file);
}

void capture_close(CaptureFile *file) {
  Bytes *tables[] = {&file->symbol, &file->device, &file->cubin,  &file->parameters, &file->arguments,
                     &file->names,  &file->ranges, &file->pieces, &file->textures};
  for (size_t i = 0; i < COUNT_OF(tables); i++) bytes_free(tables[i]);
  if (file->fd >= 0) close(file->fd);
  file->fd = -1;
}
