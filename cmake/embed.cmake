# rota_embed(TARGET FUNCTION FOLDER [DEPENDS...]) adds `rota::EmbeddedFiles rota::FUNCTION()` to
# the target, which returns the folder's files. Without DEPENDS, it depends on those files.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(rota_embed target function folder)
    set(inputs ${ARGN})
    if(NOT inputs)
      file(GLOB_RECURSE inputs CONFIGURE_DEPENDS "${folder}/*")
    endif()
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" "-DFUNCTION=${function}" "-DFOLDER=${folder}" "-DOUTPUT=${output}"
              -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      DEPENDS ${inputs} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      VERBATIM)
    target_sources(${target} PRIVATE "${output}")
    set_source_files_properties("${output}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endfunction()
  return()
endif()

file(GLOB_RECURSE names RELATIVE "${FOLDER}" "${FOLDER}/*")
list(SORT names)
set(index 0)
foreach(name IN LISTS names)
  set(symbol "rota_${FUNCTION}_${index}")
  file(SIZE "${FOLDER}/${name}" size)
  # Compiler caches do not look into .incbin, so the hash makes the source change with the file.
  file(SHA1 "${FOLDER}/${name}" hash)
  string(APPEND data
    "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${FOLDER}/${name}\" /* ${hash} */\n"
    ".popsection)\");\nextern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[];\n")
  string(APPEND entries "    EmbeddedFile{\"${name}\", {${symbol}, ${size}}},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}"
  "#include <array>\n#include \"common/embedded.hpp\"\n${data}"
  "namespace rota {\nEmbeddedFiles ${FUNCTION}() {\n"
  "  static const std::array<EmbeddedFile, ${index}> files{\n${entries}  };\n  return files;\n}\n}\n")
