#include <rapidcheck.h>

#include <set>

#include "model/cublas_routine.hpp"
#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

constexpr std::string_view cublas_declarations[] = {
#define CUVET_CUBLAS(name, parameters) #name parameters,
#include "generated/cublas_functions.inc"
};

cublas::Routine routine_named(std::string_view name) {
  return cublas::Routine(*std::ranges::find_if(
      cublas_declarations, [&](std::string_view row) { return cublas::Routine(row).name() == name; }));
}

class Cublas : public Program {
 public:
  static constexpr int plain = 0, transposed = 1;

  // The arguments after the handle.
  void run(std::string_view name, auto... arguments) {
    const cublas::Routine& routine = routines_.try_emplace(name, routine_named(name)).first->second;
    cublas::RoutineCall call = routine.read({1, static_cast<std::uint64_t>(arguments)...});
    call.call = next_call(name, Api::cublas);
    call.context = own_context;
    call.scalars_on_device = scalars_on_device;
    thread.cublas.name = name;
    tell(event::CublasBegins{call});
    if (inside) inside();
    tell(event::CublasEnded{call, result});
    if (result != 0) tell(Failure{call.call, result, Failure::Caller::program, own_context});
    thread.cublas = {};
  }
  Address floats(Bytes count) { return device_alloc(4 * count); }

  const Address one = host_words({Address{0x3f80'0000}}), zero = host_words({Address{}});
  bool scalars_on_device = false;
  int result = 0;
  std::function<void()> inside;

 private:
  std::map<std::string_view, cublas::Routine> routines_;
};

TEST(CublasTable, BindsEveryOperandOfEveryRoutineInTheHeader) {
  std::set<std::string_view> families;
  for (const std::string_view declaration : cublas_declarations) {
    const cublas::Routine routine(declaration);
    if (routine.family().empty()) continue;
    families.insert(routine.family());
    cublas::Words words;
    words.fill(1);
    for (const cublas::RoutineCall call = routine.read(words); const cublas::Operand& operand : call.operands()) {
      using Shape = cublas::Operand::Shape;
      SCOPED_TRACE(text("{} of {}", operand.name, routine.name()));
      EXPECT_EQ(operand.rows.name.empty(), operand.shape == Shape::scalar || operand.shape == Shape::band);
      EXPECT_EQ(operand.columns.name.empty(), operand.shape != Shape::matrix);
      EXPECT_EQ(operand.step.name.empty(), operand.shape == Shape::scalar || operand.shape == Shape::packed);
      EXPECT_EQ(operand.stride.name.empty(), operand.shape == Shape::scalar || !contains(routine.name(), "Strided"));
      EXPECT_TRUE(operand.element.size != 0 || contains(declaration, "computeType"));
    }
  }
  EXPECT_EQ(families.size(), 54U);
}

TEST_F(Cublas, ALeadingDimensionOfARowMajorArray) {
  const Address a = at(4).device_alloc(96), x = floats(6), y = floats(4);
  at(9);
  run("cublasSgemv", plain, 4, 6, one, a, 6, x, 1, zero, y, 1);
  EXPECT_THAT(written(), OneFinding("error[buffer-overflow]@9 cublasSgemv reads 40 bytes past the end of A",
                                    "(6 - 1) * 6 + 4 = 34 elements", "room for 24 elements of float",
                                    "allocated here@4", "column-major: pass lda = 4"));
}

TEST_F(Cublas, NamesWhatIsCountedInBytesOrHasTheWrongType) {
  run("cublasSscal", 400, one, floats(100), 1);
  run("cublasSger", 4, 6, one, floats(4), 1, floats(6), 1, floats(48), 32);
  run("cublasSgemmStridedBatched", plain, plain, 2, 2, 2, one, floats(12), 2, 16, floats(4), 2, 0, zero, floats(12), 2,
      4, 3);
  run("cublasDcopy", 100, floats(100), 1, floats(200), 1);
  EXPECT_THAT(findings(),
              ElementsAre(HasSubstr("n counts elements, not bytes: n = 100"), HasSubstr("not bytes: lda = 8"),
                          HasSubstr("not bytes: strideA = 4"), HasSubstr("check that its elements are double")));
}

TEST_F(Cublas, ANegativeStrideGoesBeforeThePointer) {
  const Address a = floats(8), b = floats(4), c = floats(8);
  run("cublasSgemmStridedBatched", plain, plain, 2, 2, 2, one, a + 16, 2, -4, b, 2, 0, zero, c, 2, 4, 2);
  EXPECT_THAT(written(), IsEmpty());
  run("cublasSgemmStridedBatched", plain, plain, 2, 2, 2, one, a, 2, -4, b, 2, 0, zero, c, 2, 4, 2);
  EXPECT_THAT(written(), OneFinding("reads 16 bytes before the buffer of A"));
}

TEST_F(Cublas, APackedTriangleAndTheVectorsOfABand) {
  run("cublasSspmv", 0, 4, one, floats(10), floats(4), 1, zero, floats(4), 1);
  run("cublasStbmv", 0, plain, 0, 4, 0, floats(4), 1, floats(4), 1);
  EXPECT_THAT(written(), IsEmpty());
  run("cublasSspmv", 0, 4, one, floats(9), floats(4), 1, zero, floats(4), 1);
  run("cublasStbmv", 0, plain, 0, 4, 0, floats(4), 1, floats(3), 1);
  EXPECT_THAT(written(), ElementsAre(HasSubstr("past the end of AP"), HasSubstr("writes 4 bytes past the end of x")));
}

TEST_F(Cublas, AProductOverflowsExactlyWhenItsLastElementIsOutside) {
  EXPECT_TRUE(rc::check([this] {
    const auto small = rc::gen::inRange(1, 9);
    const int m = *small, n = *small, k = *small, operation = *small % 2,
              lda = (operation == plain ? m : k) + *small - 1;
    int needed = 0;
    for (int i = 0; i < m; ++i) {
      for (int j = 0; j < k; ++j) needed = std::max(needed, (operation == plain ? i + j * lda : j + i * lda) + 1);
    }
    const int size = std::max(1, needed + *small - 5);
    const std::size_t before = written().size();
    run("cublasSgemm", operation, plain, m, n, k, one, floats(Bytes(size)), lda, floats(64), k, zero, floats(64), m);
    RC_ASSERT(written().size() - before == (size < needed ? 1U : 0U));
  }));
}

TEST_F(Cublas, TheUpperHalfOfAnIntsWordIsIgnoredAndHugeSizesDoNotWrap) {
  run("cublasSscal", 0xdead'beef'0000'0004, one, floats(4), 1);
  EXPECT_THAT(written(), IsEmpty());
  run("cublasSscal_64", Bytes{1} << 62 | 1, one, floats(4), 4);
  EXPECT_THAT(written(), OneFinding("buffer-overflow"));
}

TEST_F(Cublas, ATensorHasItsOwnBounds) {
  const Address block = floats(1024);
  tell(event::TensorMade{{.start = block, .size = 40, .framework = Framework::pytorch}});
  run("cublasSscal", 11, one, block, 1);
  EXPECT_THAT(written(), OneFinding("4 bytes past the end of x", "PyTorch tensor"));
}

TEST_F(Cublas, HostOperandsAreOneMistakeAndItsFaultIsAConsequence) {
  inside = [this] { launch(kernel("", 0), {}); };
  run("cublasSaxpy", 8, one, host_alloc(32), 1, host_alloc(32), 1);
  fault();
  EXPECT_THAT(findings(), OneFinding("error[host-pointer]", "x = ", "y = ", "the launch faulted"));
}

TEST_F(Cublas, AHostOperandIsAWarningWhereKernelsReachIt) {
  hmm = true;
  run("cublasSscal", 8, one, host_alloc(32), 1);
  EXPECT_THAT(findings(), OneFinding("warning[host-pointer]"));
}

TEST_F(Cublas, ScalarsLieWhereThePointerModeSays) {
  run("cublasSscal", 8, allocate(Allocation::Kind::managed, 4), floats(8), 1);
  scalars_on_device = true;
  run("cublasSdot", 8, floats(8), 1, floats(8), 1, floats(1));
  EXPECT_THAT(written(), IsEmpty());
  run("cublasSdot", 8, floats(8), 1, floats(8), 1, host_alloc(4));
  scalars_on_device = false;
  run("cublasSscal", 8, floats(1), floats(8), 1);
  EXPECT_THAT(written(),
              ElementsAre(HasSubstr("writes host memory through result"), HasSubstr("device-pointer-on-host")));
}

TEST_F(Cublas, AResultOnTheDeviceIsOneReportWhetherItIsCopiedOrCrashes) {
  const Address sum = floats(1), workspace = floats(1);
  memset(workspace, 4);
  inside = [&] { download(sum, workspace, 4); };
  run("cublasSdot", 8, floats(8), 1, floats(8), 1, sum);
  inside = [&] { tell(event::HostCrashed{sum, true, StackId{99}}); };
  run("cublasSnrm2", 8, floats(8), 1, sum);
  EXPECT_THAT(findings(),
              ElementsAre(AllOf(HasSubstr("warning[device-pointer-on-host]"), HasSubstr("cublasSdot")),
                          AllOf(HasSubstr("error[device-pointer-on-host]"), HasSubstr("cublasSetPointerMode"))));
}

TEST_F(Cublas, AcceptsWhatIsNotUsed) {
  run("cublasSgemm", plain, plain, 4, 4, 4, zero, 0, 4, host_alloc(4), 4, one, floats(16), 4);
  run("cublasSgemm", plain, plain, 0, 4, 4, one, 0, 1, 0, 4, one, 0, 1);
  scalars_on_device = true;
  run("cublasSgeam", plain, plain, 4, 4, floats(1), floats(16), 4, floats(1), floats(1), 4, floats(16), 4);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Cublas, ANullOperandFollowsFromTheAllocationThatFailed) {
  fail("cudaMalloc", status::out_of_memory);
  run("cublasSscal", 8, one, 0, 1);
  EXPECT_THAT(findings(), OneFinding("cudaMalloc failed"));
}

TEST_F(Cublas, ARefusalIsExplainedAndItsUnwrittenOutputIsNoMistake) {
  const Address c = floats(6);
  result = status::cublas_invalid_value;
  run("cublasSgemm", plain, plain, 6, 1, 4, one, floats(1), 4, floats(4), 4, zero, c, 6);
  download(host_alloc(24), c, 24);
  run("cublasSgemv", 'N', 4, 4, one, floats(16), 4, floats(4), 1, zero, floats(4), 1);
  run("cublasSgemv", transposed, -4, 4, one, floats(16), 4, floats(4), 1, zero, floats(4), 1);
  run("cublasSgemv", transposed, 4, 4, one, floats(16), 4, floats(4), 0, zero, floats(4), 1);
  run("cublasSgeam", transposed, plain, 2, 2, one, c, 2, zero, 0, 2, c, 2);
  EXPECT_THAT(findings(), ElementsAre(AllOf(HasSubstr("cublasSgemm failed with CUBLAS_STATUS_INVALID_VALUE"),
                                            HasSubstr("lda = 4 is too small"), HasSubstr("row-major")),
                                      HasSubstr("not a letter"), HasSubstr("m = -4 is negative"), HasSubstr("incx = 0"),
                                      HasSubstr("A is transposed, and is also C")));
}

TEST_F(Cublas, AcceptsARefusalThatTheProgramSeesAndAFailureInsideACall) {
  inside = [this] { fail("cudaFuncSetAttribute", status::invalid_value); };
  run("cublasSscal", 8, one, floats(8), 1);
  const Address a = floats(16);
  result = status::cublas_invalid_value;
  inside = nullptr;
  checked();
  run("cublasSger", 4, 4, one, a, 1, a, 1, a, 3);
  EXPECT_THAT(findings(1), IsEmpty());
}

}  // namespace
}  // namespace cuvet
