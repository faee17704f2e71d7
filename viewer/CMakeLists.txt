# Bundles the pages' code into the library cairn_viewer. The npm packages go in the build folder.

find_program(CAIRN_NODE NAMES node nodejs)
find_program(CAIRN_NPM npm)
set(lock ${PROJECT_SOURCE_DIR}/package-lock.json)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/bundle.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lock})

set(problem "Node.js and npm were not found (on Debian: nodejs npm)")
if(CAIRN_NODE AND CAIRN_NPM)
  execute_process(
    COMMAND ${CMAKE_COMMAND} -E env NPM=${CAIRN_NPM}
            ${PROJECT_SOURCE_DIR}/scripts/install-npm.sh ${CMAKE_CURRENT_BINARY_DIR} --omit=dev
    RESULT_VARIABLE problem)
  if(problem)
    set(problem "npm ci failed")
  endif()
endif()

if(problem)
  message(WARNING "cairn show and cairn view will not write pages: ${problem}")
  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  file(CONFIGURE OUTPUT ${bundle} CONTENT "const char show_bundle[1], view_bundle[1];\n")
else()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
  set(licences ${CMAKE_CURRENT_BINARY_DIR}/page-licences.txt)
  add_custom_command(OUTPUT ${bundle} ${licences}
    DEPENDS build.js tsconfig.json ${sources} ${lock}
    COMMAND ${CAIRN_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/build.js ${CMAKE_CURRENT_BINARY_DIR}
    COMMENT "Bundling the viewer")
  install(FILES ${licences} TYPE DOC COMPONENT command)
endif()
add_library(cairn_viewer STATIC ${bundle})
