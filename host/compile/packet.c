#include "host/compile/packet.h"

#include "host/base/failure.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { PARTS = 4 };

void packet_encode(const Packet *packet, Bytes *to) {
  char *info = must(json_dumps(packet->info, JSON_COMPACT | JSON_SORT_KEYS));
  uint64_t sizes[PARTS] = {strlen(info), packet->text.size, packet->image.size, packet->ptx.size};
  const char *parts[PARTS] = {info, packet->text.data, packet->image.data, packet->ptx.data};
  bytes_append(to, sizes, sizeof sizes);
  for (int i = 0; i < PARTS; i++) bytes_append(to, parts[i], sizes[i]);
  free(info);
}

bool packet_decode(Packet *packet, const char *data, size_t size) {
  uint64_t sizes[PARTS];
  if (size < sizeof sizes) return false;
  memcpy(sizes, data, sizeof sizes);
  if (sizeof sizes + sizes[0] + sizes[1] + sizes[2] + sizes[3] != size) return false;
  data += sizeof sizes;
  packet->info = json_loadb(data, sizes[0], 0, NULL);
  if (!packet->info) return false;
  bytes_append(&packet->text, data + sizes[0], sizes[1]);
  bytes_append(&packet->image, data + sizes[0] + sizes[1], sizes[2]);
  bytes_append(&packet->ptx, data + sizes[0] + sizes[1] + sizes[2], sizes[3]);
  return true;
}

bool packet_send(const Packet *packet, int fd) {
  Bytes encoded = {0};
  packet_encode(packet, &encoded);
  bool sent = write_all(fd, &encoded.size, sizeof encoded.size) && write_all(fd, encoded.data, encoded.size);
  bytes_free(&encoded);
  return sent;
}

bool packet_receive(Packet *packet, int fd) {
  size_t size;
  Bytes encoded = {0};
  bool received = read_all(fd, &size, sizeof size) && read_all(fd, bytes_extend(&encoded, size), size) &&
                  packet_decode(packet, encoded.data, size);
  bytes_free(&encoded);
  return received;
}

void packet_free(Packet *packet) {
  json_decref(packet->info);
  bytes_free(&packet->text);
  bytes_free(&packet->image);
  bytes_free(&packet->ptx);
  packet->info = NULL;
}

const char *json_text(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}
