// On generated kernels, a rewritten run computes what a plain one does, and a planted access is recorded at its site.
#include "tests/instrument/choices.hpp"
#include "tests/instrument/host.hpp"

namespace cuvet::ptx::instrument {
namespace {

constexpr unsigned generated_threads = 32, generated_ints = 128, generated_pointers = 4;

// A straight run of steps over four pointers, each of which always points at the thread's element of one of two
// buffers or of a shared array. Step N is on line N.
class Generator {
 public:
  explicit Generator(unsigned steps) {
    for (unsigned pointer = 0; pointer < generated_pointers; ++pointer)
      body_ += text("mov.b64 %p{}, %base{};\n", pointer, pointer % 3);
    for (line_ = 1; line_ <= steps; ++line_) step();
  }

  // Adds an access just outside whatever a pointer points into, and returns its line.
  unsigned plant() {
    const std::string load = text("add.s64 %far, {}, 64; ld.u32 %x, [%far+{}];", pointer(),
                                  (flip() ? -4 : 4 * static_cast<int>(generated_ints - generated_threads + 1)) - 64);
    // The load may lie in an arm of a branch, and which thread is out of bounds depends on its offset.
    const std::string other = contains(load, "+-") ? "@%odd" : "@!%odd";
    body_ += text(".loc 1 {} 0\n{}\n", line_, flip() ? load : text("{} bra $planted; {} $planted:", other, load));
    return line_;
  }

  [[nodiscard]] std::string module() const {
    return text(R"(.version 8.0
.target sm_90
.address_size 64
.file 1 "generated.cu"
.func (.param .b32 result) read(.param .b64 from) {{
  .reg .b64 %a; .reg .b32 %v;
  ld.param.b64 %a, [from]; ld.u32 %v, [%a]; st.param.b32 [result], %v; ret;
}}
.visible .entry generated(.param .u64 first, .param .u64 second) {{
  .reg .b64 %p<4>, %base<3>, %offset, %far, %moved; .reg .b32 %sum, %x, %y, %thread; .reg .pred %odd;
  .shared .align 16 .b8 before[512], tile[512], behind[512];
  mov.u32 %thread, %tid.x; mul.wide.u32 %offset, %thread, 4; mov.u32 %sum, %thread;
  and.b32 %x, %thread, 1; setp.ne.u32 %odd, %x, 0;
  st.shared.u32 [before], 0; st.shared.u32 [behind], 0;
  ld.param.u64 %base0, [first]; ld.param.u64 %base1, [second];
  mov.u64 %base2, tile; cvta.shared.u64 %base2, %base2;
  add.s64 %base0, %base0, %offset; add.s64 %base1, %offset, %base1; add.s64 %base2, %base2, %offset;
  st.u32 [%base2], 1; st.u32 [%base2+128], 2; st.u32 [%base2+256], 3; st.u32 [%base2+384], 4;
{}  st.u32 [%base0], %sum;
  ret;
}})",
                body_);
  }

 private:
  static std::string pointer() { return text("%p{}", pick(generated_pointers)); }
  static std::string address() { return text("[{}+{}]", pointer(), 4 * generated_threads * pick(4)); }

  void step() {
    const std::string guard = std::array{"", "@%odd ", "@!%odd "}.at(pick(3));
    body_ += text(".loc 1 {} 0\n", line_);
    switch (pick(10)) {
      case 0: body_ += text("{}mov.b64 {}, {};\n", guard, pointer(), pointer()); break;
      case 1: body_ += text("selp.b64 {}, {}, {}, %odd;\n", pointer(), pointer(), pointer()); break;
      case 2:
        body_ +=
            text("{{ .reg .b64 %t; add.s64 %t, {}, 4096; {}sub.s64 {}, %t, 4096; }}\n", pointer(), guard, pointer());
        break;
      case 3: body_ += text("{}st.u32 {}, %sum;\n", guard, address()); break;
      case 4: body_ += text("mov.b32 %x, 5; {}ld.u32 %x, {}; mad.lo.u32 %sum, %sum, 3, %x;\n", guard, address()); break;
      case 5: body_ += text("atom.add.u32 %x, {}, %sum; xor.b32 %sum, %sum, %x;\n", address()); break;
      case 6:
        body_ += text(
            "{{ .param .b64 in; .param .b32 out; st.param.b64 [in], {}; call (out), read, (in); ld.param.b32 %x, "
            "[out]; }} add.u32 %sum, %sum, %x;\n",
            pointer());
        break;
      case 7:
        body_ += text(
            "@%odd bra $else{0}; st.u32 {1}, %sum; bra $join{0};\n$else{0}: ld.u32 %x, {2}; add.u32 %sum, %sum, "
            "%x;\n$join{0}:\n",
            line_, address(), address());
        break;
      case 8:
        // Only the threads that skip the arm would be out of bounds.
        body_ += text(
            "selp.b64 %offset, 4096, 0, %odd; @%odd bra $skip{0}; add.s64 %moved, {1}, %offset; st.u32 [%moved], %sum; "
            "$skip{0}:\n",
            line_, pointer());
        break;
      default: body_ += text("{}bra $skip{}; mov.b64 {}, {}; $skip{}:\n", guard, line_, pointer(), pointer(), line_);
    }
  }

  std::string body_;
  unsigned line_ = 0;
};

TEST(Generated, RewrittenAndPlainRunsAgree) {
  EXPECT_TRUE(rc::check([](bool thorough) {
    const std::string source = Generator(*rc::gen::inRange(0U, 40U)).module();
    const std::vector<int> ones(generated_ints, 1), twos(generated_ints, 2);
    execute::Rig plain(source);
    const auto a = plain.upload(ones), b = plain.upload(twos);
    RC_ASSERT(plain.run("generated", shape(1, generated_threads), a, b).status == execute::Status::finished);

    Host host(source, "generated", thorough);
    const auto first = host.upload(ones), second = host.upload(twos);
    RC_ASSERT(host.run(shape(1, generated_threads), {first, second}).empty());
    RC_ASSERT(host.download(first, generated_ints) == plain.download(a));
    RC_ASSERT(host.download(second, generated_ints) == plain.download(b));
  }));
}

TEST(Generated, APlantedAccessIsRecordedAtItsSite) {
  EXPECT_TRUE(rc::check([] {
    Generator generator(*rc::gen::inRange(0U, 40U));
    const unsigned line = generator.plant();
    Host host(generator.module(), "generated");
    host.ints(generated_ints);
    const std::vector arguments = {host.ints(generated_ints), host.ints(generated_ints)};
    host.ints(generated_ints);
    const std::vector<Recorded> records = host.run(shape(1, generated_threads), arguments);
    RC_ASSERT(records.size() == 1U);
    RC_ASSERT(
        std::ranges::any_of(records[0].check.members, [&](const auto& m) { return m.site.stack.back().line == line; }));
  }));
}

}  // namespace
}  // namespace cuvet::ptx::instrument
