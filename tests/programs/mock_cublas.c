// With COPY defined, a library that poses as cuBLAS and answers with that number. Without, a library that calls it.
#ifdef COPY
int cublasGetVersion_v2(void* handle, int* version) {
  *version = COPY;
  return handle != 0;
}
#else
int cublasGetVersion_v2(void* handle, int* version);

int copy_reached(void) {
  int version = 0;
  return cublasGetVersion_v2(0, &version) == 0 ? version : -1;
}
#endif
