// The stand-in links libelf statically, because a shared one would take the place of the program's own libelf and
// zlib. The archive's record of the last error is the one part of it that cannot be linked into a shared library.
// Nothing here asks for that error, so this function keeps the linker from taking that part.

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is libelf's
extern "C" void __libelf_seterrno(int) {}
