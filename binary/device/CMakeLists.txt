# The dry run's stand-in links this into the watched process, where it must add no shared library. So whoever links it
# chooses between the static and the shared libelf, zstd and lz4.
cuvet_library(USES cuvet_ptx cuvet_model)
