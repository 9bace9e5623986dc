// What the thread sanitizer is shown of vectors. In other builds these come to nothing.
//
// Left to itself it sees no access wider than 16 bytes. It also objects to the last vector of a
// row, whose spare lanes may lie where another thread writes, though no result depends on them. So
// it is shown all of each store, and the first lane of each load.

#if HWY_IS_TSAN
template <class T>
HWY_INLINE void watch_read(const T* first) {
  __tsan_read_range(first, sizeof(T));
}
HWY_INLINE void watch_write(void* at, std::size_t bytes) { __tsan_write_range(at, bytes); }

#define PPL_UNWATCHED __attribute__((noinline, no_sanitize("thread")))
#else
HWY_INLINE void watch_read(const void*) {}
HWY_INLINE void watch_write(void*, std::size_t) {}

#define PPL_UNWATCHED HWY_INLINE
#endif

template <class D>
PPL_UNWATCHED hn::Vec<D> load_unwatched(D tag, const hn::TFromD<D>* from) {
  return hn::LoadU(tag, from);
}

#undef PPL_UNWATCHED
