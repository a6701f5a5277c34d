# All that `make` needs, with no root: conda env create && conda activate culua
name: culua
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=14
  - gxx=14
  - sysroot_linux-64=2.28
  - binutils
  - make
  - pkg-config
  - pip # fetches NVRTC if the machine has none
  - lua=5.4
  - luarocks # for its argparse.lua
  - jansson
  - xxhash
  - elfutils
  - zlib
  - zstd
  - lz4-c
  - xz
  - libedit
  - libffi
  - libpng
  - libarchive
