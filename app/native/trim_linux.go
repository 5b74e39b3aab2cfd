//go:build cgo

package native

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
#else
static void trim(void) {}
#endif
*/
import "C"

// trimHeap gives back what the graphics driver has freed, which glibc would keep.
func trimHeap() { C.trim() }
