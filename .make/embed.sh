#!/bin/sh
# Writes the C source that embeds files in the program. Each argument is PATH, or NAME=PATH.
set -eu
echo '#include "host/base/embedded.h"'
number=0
for file; do
  number=$((number + 1))
  printf '__asm__(".pushsection .rodata\\nembedded_%d: .incbin \\"%s\\"\\nembedded_end_%d: .byte 0\\n.popsection");\n' \
    "$number" "${file#*=}" "$number"
  echo "extern const char embedded_${number}[], embedded_end_${number}[];"
done
echo 'const Embedded embedded_files[] = {'
number=0
for file; do
  number=$((number + 1))
  echo "  {\"${file%%=*}\", embedded_$number, embedded_end_$number},"
done
echo '  {0, 0, 0}};'
