# Installs the licences of the libraries that are linked in, as Debian's packages give them.
function(install_notices destination)
  foreach(package libarchive-dev libbz2-dev liblzma-dev
          libflatbuffers-dev libfmt-dev libiberty-dev liblz4-dev libminizip-dev
          libprotozero-dev libre2-dev libsleef-dev libssl-dev gcc-12-base libtomlplusplus-dev
          libxxhash-dev libyaml-dev libzstd-dev nlohmann-json3-dev rapidjson-dev zlib1g-dev
          llvm-19-dev llvm-22-dev)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${destination}
            RENAME ${package}.txt OPTIONAL ${ARGN})
  endforeach()
endfunction()
