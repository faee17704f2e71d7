/* The viewer's style and code as HTML, which viewer/build.js writes as C. Empty without Node.js. */
#pragma once

extern const char show_bundle[];
extern const char view_bundle[];
