cdef extern from *:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define monoboost_prefetch(address) __builtin_prefetch(address)
    #else
    #define monoboost_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "monoboost_prefetch"(const void* address) noexcept nogil


cdef inline void prefetch_span(const void* start, const void* stop) noexcept nogil:
    cdef const char* line = <const char*>start
    while line < <const char*>stop:
        prefetch(line)
        line += 64
