// The rest is in the prelude.
#ifndef CHAR_MAX
#define CHAR_MAX ((char)-1 < 0 ? SCHAR_MAX : UCHAR_MAX)
#define CHAR_MIN ((char)-1 < 0 ? SCHAR_MIN : 0)
#endif
