# The viewer is bundled into one script and one style sheet, which the HTML writer includes as bytes.
find_program(ESBUILD esbuild REQUIRED)
set(viewer ${PROJECT_BINARY_DIR}/viewer)
file(GLOB viewer_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/viewer/*)
add_custom_command(OUTPUT ${viewer}/main.js ${viewer}/style.css DEPENDS ${viewer_sources} VERBATIM
                   COMMAND ${ESBUILD} ${PROJECT_SOURCE_DIR}/viewer/main.ts ${PROJECT_SOURCE_DIR}/viewer/style.css --bundle
                           --minify --target=es2022 --log-level=warning --outdir=${viewer})
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/formats/html.cpp PROPERTIES
                            OBJECT_DEPENDS "${viewer}/main.js;${viewer}/style.css" COMPILE_DEFINITIONS SONDE_VIEWER="${viewer}")
