# Bundles the pages' code into the library cairn_viewer, if `npm ci` has run in the source folder.

find_program(CAIRN_NODE NAMES node nodejs)
file(GLOB esbuild CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/node_modules/esbuild/package.json)

if(CAIRN_NODE AND esbuild)
  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/bundle.c)
  set(licences ${CMAKE_CURRENT_BINARY_DIR}/page-licences.txt)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
  add_custom_command(OUTPUT ${bundle} ${licences}
    DEPENDS build.js tsconfig.json ${sources} ${PROJECT_SOURCE_DIR}/package-lock.json
    COMMAND ${CAIRN_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/build.js ${CMAKE_CURRENT_BINARY_DIR}
    COMMENT "Bundling the viewer")
  install(FILES ${licences} TYPE DOC COMPONENT command)
else()
  message(WARNING "cairn show and cairn view will not write pages. For those, install Node.js and "
                  "npm (on Debian: nodejs npm), and run `npm ci` in ${PROJECT_SOURCE_DIR}.")
  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  file(CONFIGURE OUTPUT ${bundle} CONTENT "const char show_bundle[1], view_bundle[1];\n")
endif()
add_library(cairn_viewer STATIC ${bundle})
