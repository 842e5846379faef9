# One test, for this processor and for aarch64 under qemu-user. There it signs its return addresses too.
set(sources ${CMAKE_CURRENT_SOURCE_DIR}/sampling_test.cpp ${sampling_sources} ${PROJECT_SOURCE_DIR}/src/code/eh_frame.cpp
    ${PROJECT_SOURCE_DIR}/src/code/call_frame_program.cpp)
add_executable(sampling_test sampling_test.cpp)
target_link_libraries(sampling_test PRIVATE sonde_base)
target_link_options(sampling_test PRIVATE -static -Wl,--eh-frame-hdr)
add_test(NAME Sampling.x86_64 COMMAND sampling_test)

file(GLOB_RECURSE headers ${PROJECT_SOURCE_DIR}/src/sampling/*.h ${PROJECT_SOURCE_DIR}/src/code/*.h)
set(crossed ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sampling_test_aarch64)
list(TRANSFORM sources PREPEND -include OUTPUT_VARIABLE as_one_unit)
add_custom_command(OUTPUT ${crossed} DEPENDS ${sources} ${headers} VERBATIM
                   COMMAND aarch64-linux-gnu-g++ -std=c++20 -O2 -Wall -Werror -mbranch-protection=pac-ret -static -Wl,--eh-frame-hdr
                           -I${PROJECT_SOURCE_DIR}/src -isystem ${library_headers} ${as_one_unit} -x c++ /dev/null -o ${crossed})
add_custom_target(portable_tests DEPENDS ${crossed} sampling_test)
add_test(NAME Sampling.aarch64 COMMAND qemu-aarch64 -cpu max,pauth-impdef=on ${crossed})
