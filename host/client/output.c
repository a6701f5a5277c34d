#include "host/client/output.h"

#include "host/base/failure.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

bool output_open(Output *output, int fds[2]) {
  for (int i = 0; i < 2; i++) {
    output->captures[i] = (Capture){.fd = fds[i] = memfd_create("culua-output", MFD_CLOEXEC)};
    if (fds[i] < 0 || fcntl(fds[i], F_SETFL, O_APPEND) != 0) return fail_errno("shared memory");
  }
  return true;
}

static void forward(Capture *capture, FILE *to, bool is_muted) {
  char block[1 << 14];
  off_t start = capture->forwarded;
  for (ssize_t count; (count = pread(capture->fd, block, sizeof block, capture->forwarded)) > 0;
       capture->forwarded += count)
    if (!is_muted) fwrite(block, 1, count, to);
  if (capture->forwarded == start) return;
  fflush(to);
  fallocate(capture->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, capture->forwarded);
}

void output_forward(Output *output) {
  forward(&output->captures[0], stdout, output->is_muted);
  forward(&output->captures[1], stderr, false);
}

// Every thread that fails an assert says so; the first few will do.
static void take_start(Capture *capture, Bytes *text) {
  char block[1600];
  ssize_t count = pread(capture->fd, block, sizeof block, capture->forwarded), end = count;
  if (count == sizeof block)
    while (end > 1 && block[end - 1] != '\n') end--;
  while (end > 0 && block[end - 1] == '\n') end--;
  if (end > 0) bytes_append(text, block, end);
  if (count == sizeof block) bytes_printf(text, "\n...");
}

void output_close(Output *output, Bytes *complaints) {
  forward(&output->captures[0], stdout, output->is_muted);
  if (complaints)
    take_start(&output->captures[1], complaints);
  else
    forward(&output->captures[1], stderr, false);
  for (int i = 0; i < 2; i++) close(output->captures[i].fd);
}
