cmake_minimum_required(VERSION 3.22)
project(Sonde VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "Sonde builds on Linux x86-64 only.")
endif()

option(SONDE_TESTS "Add the targets of the tests and the benchmark" OFF)
option(SONDE_WERROR "Treat warnings as errors" OFF)
set(SONDE_SANITIZE "" CACHE STRING "Build the sanitized tests, with Clang: fuzz or threads")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# GCC 12 sees overlaps that are not there in std::string (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                    $<$<BOOL:${SONDE_WERROR}>:-Werror>)
add_link_options(-Wl,--gc-sections,--as-needed)
include_directories(src include)
add_compile_definitions(SONDE_VERSION="${PROJECT_VERSION}")
if(SONDE_SANITIZE)
  string(REPLACE fuzz "address,undefined,fuzzer-no-link" sanitizers ${SONDE_SANITIZE})
  string(REPLACE threads thread sanitizers ${sanitizers})
  add_compile_options(-O1 -gline-tables-only -fsanitize=${sanitizers} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
                      -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/tests/sanitized/ignored.txt)
  add_link_options(-fsanitize=${sanitizers})
endif()

# Nothing needs more than the C library at run time: libdw and libcurl are loaded if they are wanted, and there. The
# release's toolchains must see the libraries' headers, and not the system's C library beside them.
set(library_headers ${PROJECT_BINARY_DIR}/library_headers)
file(MAKE_DIRECTORY ${library_headers})
foreach(name CLI curl dwarf.h elfutils fmt gelf.h libdeflate.h libelf.h protozero rapidjson tsl utf8 utf8.h xxhash.h zstd.h)
  find_file(header_${name} ${name} PATHS /usr/local/include /usr/include PATH_SUFFIXES utf8cpp x86_64-linux-gnu NO_DEFAULT_PATH REQUIRED)
  file(CREATE_LINK ${header_${name}} ${library_headers}/${name} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${library_headers})
find_library(ZSTD libzstd.a PATHS /usr/lib/x86_64-linux-gnu /usr/lib64 REQUIRED)
find_library(DEFLATE libdeflate.a PATHS /usr/lib/x86_64-linux-gnu /usr/lib64 REQUIRED)

# A folder is compiled, and linted, as one unit, which takes a third of the time. So its files cannot reuse a name.
function(build_by_folder)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

function(sources_in result)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/*.cpp")
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  foreach(file ${files})
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Everything that runs in a signal handler. A test holds its undefined symbols against an allow-list.
sources_in(sampling_sources src/sampling)
add_library(sonde_sampling STATIC ${sampling_sources})
target_compile_options(sonde_sampling PRIVATE -fno-exceptions -fno-rtti -fno-stack-protector -U_FORTIFY_SOURCE)

# What both the agent and the command use. It needs no library at run time.
sources_in(base_sources src/binary src/recording src/periods src/metadata src/code)
set(stored_recording_source ${PROJECT_SOURCE_DIR}/src/recording/file.cpp)
list(REMOVE_ITEM base_sources ${stored_recording_source})
add_library(sonde_base STATIC ${base_sources})
target_link_libraries(sonde_base PUBLIC sonde_sampling pthread dl)

sources_in(agent_sources src/agent src/agent/* src/runtimes/*)
add_library(sonde_agent_objects OBJECT ${agent_sources})
add_library(sonde_agent SHARED $<TARGET_OBJECTS:sonde_agent_objects>)
set(agent_exports ${PROJECT_SOURCE_DIR}/src/agent/exports.map)
set_target_properties(sonde_agent PROPERTIES OUTPUT_NAME sonde LINK_DEPENDS ${agent_exports})
target_link_libraries(sonde_agent PRIVATE sonde_base)
# "now" keeps the loader out of the signal handler; "nodelete" keeps the handler mapped.
set(self_contained -static-libstdc++ -static-libgcc -Wl,--version-script=${agent_exports}
    -Wl,--build-id,-Bsymbolic,-z,defs,-z,now,-z,nodelete)
target_link_options(sonde_agent PRIVATE ${self_contained})

# The name that Mono looks for, in a folder that `sonde record` can put on the library path.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sonde/node)
file(CREATE_LINK ../libsonde.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sonde/libmono-profiler-sonde.so SYMBOLIC)
# The npm package, whose register.js is also how `sonde record` gets into Node.js.
file(GLOB node_files CONFIGURE_DEPENDS bindings/node/*)
foreach(file ${node_files})
  configure_file(${file} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sonde/node/ COPYONLY)
endforeach()
file(CREATE_LINK ../../libsonde.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sonde/node/libsonde.so SYMBOLIC)

sources_in(tool_sources src/symbols src/heap src/profile src/formats src/terminal src/capture src/fleet)
add_library(sonde_tool STATIC ${tool_sources} ${stored_recording_source})
include(cmake/viewer.cmake)
set_source_files_properties(src/terminal/fmt_library.cpp PROPERTIES COMPILE_OPTIONS -fkeep-inline-functions)
target_link_libraries(sonde_tool PUBLIC sonde_base ${ZSTD} ${DEFLATE} resolv)

# The half of the C API that needs the profile model. Like the agent, it needs no library but the C library's own.
sources_in(api_sources src/api)
add_library(sonde_profile SHARED ${api_sources})
set_target_properties(sonde_profile PROPERTIES OUTPUT_NAME sonde-profile LINK_DEPENDS ${agent_exports})
target_link_libraries(sonde_profile PRIVATE sonde_tool)
target_link_options(sonde_profile PRIVATE ${self_contained})

sources_in(cli_sources src/cli)
add_executable(sonde ${cli_sources})
target_link_libraries(sonde PRIVATE sonde_tool)
target_link_options(sonde PRIVATE -static-libstdc++ -static-libgcc)
add_dependencies(sonde sonde_agent sonde_profile)
build_by_folder(sonde_base sonde_agent_objects sonde_tool sonde_profile sonde)

include(cmake/install.cmake)
if(EXISTS ${PROJECT_BINARY_DIR}/tools/sdk/dotnet)
  include(cmake/csharp.cmake)
  add_subdirectory(bindings/dotnet)
  include(cmake/packages.cmake)
endif()

if(SONDE_SANITIZE)
  add_subdirectory(tests/sanitized)
elseif(SONDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
