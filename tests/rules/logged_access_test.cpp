#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

// The launches have no PTX to rehearse, unless a test says otherwise.
class LoggedAccess : public Program {
 protected:
  LoggedAccess() { instruments = true; }

  void gather(Address from) { at(88).launch(k, {out, from, index}, {{16}, {256}}); }
  static FailedAccess indexed(Address address, unsigned line = 21) {
    FailedAccess access = access_at(address, argument(2), line);
    access.site.index = {.narrow_product = true, .loaded_through = argument(3)};
    return access;
  }
  FailedAccess in_space(PointerOrigin::Kind kind, MemorySpace space, const std::string& name, Bytes size,
                        Bytes offset) {
    gather(table);
    FailedAccess access = access_at(Address{0x400 + offset}, {kind, space, 0, name});
    access.object_start = Address{0x400};
    access.object_size = size;
    return access;
  }

  const std::shared_ptr<Kernel> k = kernel("_Z6gatherPfPKfPKi", 3);
  const Address out = device_alloc(16000), table = at(40).device_alloc(16384), index = device_alloc(16000);
};

TEST_F(LoggedAccess, GivesTheLineTheThreadTheElementAndTheSourceOfTheIndex) {
  gather(table);
  log(indexed(table + Bytes{4} * 4098), table);
  EXPECT_THAT(findings(),
              OneFinding("error[buffer-overflow]@88 kernel `gather` reads 8 bytes past the end of argument 2#21",
                         "thread 210 of block 4 reads element 4,098 of argument 2 (const float*), which has 4,096",
                         "launched here, as <<<16, 256>>>@88", "the buffer was allocated here, 16,384 bytes@40",
                         "the index is loaded from argument 3: check its values"));
}

TEST_F(LoggedAccess, TheBufferMayHaveBeenFreedSince) {
  gather(table);
  FailedAccess access = indexed(table + Bytes{4} * 4098);
  std::tie(access.object_start, access.object_size) = std::tuple(table, 16384);
  free(table);
  log(access);
  EXPECT_THAT(findings(), OneFinding("error[buffer-overflow]", "allocated here, 16,384 bytes@40"));
}

TEST_F(LoggedAccess, AProductThatWrapped) {
  const Address huge = device_alloc(Bytes{3} << 32);
  gather(huge);
  log(indexed(Address{raw(huge) - 4 * 2'000'000'000ULL}), huge);
  EXPECT_THAT(findings(), OneFinding("before the start", "element -2,000,000,000", "wrapped round in 32 bits"));
}

TEST_F(LoggedAccess, AnUnsignedIndexBelowZero) {
  gather(table);
  log(access_at(table + 4 * 0xffff'ffffULL, argument(2)), table);
  EXPECT_THAT(findings(), OneFinding("buffer-overflow", "unsigned index has gone below zero"));
}

TEST_F(LoggedAccess, WhatWasForeseenAndThenDoneAndTheFaultAreOneFinding) {
  const Address small = device_alloc(4000);
  launch(copier(), {small, table}, {{4}, {256}});
  log(access_at(small + 4000, argument(1), 33), small);
  fault();
  EXPECT_THAT(findings(), OneFinding("buffer-overflow", "#33", "the launch faulted"));
  EXPECT_EQ(count_of_first(), 1);
}

TEST_F(LoggedAccess, AGuessAboutAFreedPointerGivesWayToTheRecord) {
  free(table);
  launch(compiled("", 2,
                  "ld.global.u32 %r0, [%a0]; cvt.u64.u32 %x0, %r0; add.u64 %x1, %a1, %x0; ld.global.f32 %f0, [%x1];"),
         {index, table});
  EXPECT_THAT(written(), IsEmpty());
  log(access_at(table + 40, argument(2)));
  EXPECT_THAT(findings(), OneFinding("error[dangling-pointer]", "through argument 2#21"));
}

TEST_F(LoggedAccess, IsCountedOnceForEachLaunch) {
  for (int launches = 0; launches < 3; ++launches) {
    gather(table);
    for (unsigned line = 21; line < 23; ++line) log(indexed(table + Bytes{4} * 4098, line), table);
  }
  EXPECT_THAT(findings(), OneFinding("#21", "#22"));
  EXPECT_EQ(count_of_first(), 3);
}

TEST_F(LoggedAccess, TwoBuffersOnTwoLinesAreTwoFindings) {
  gather(table);
  log(indexed(table + Bytes{4} * 4098), table);
  log(access_at(out + 16000, argument(1), 25), out);
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("argument 2#21"), HasSubstr("argument 1#25")));
}

TEST_F(LoggedAccess, AnIndexThatWasReadOutOfBoundsExplainsItsUse) {
  gather(table);
  log(access_at(index + 16000, argument(3), 20), index);
  log(indexed(table + Bytes{4} * 4098), table);
  EXPECT_THAT(findings(), OneFinding("buffer-overflow", "argument 3#20"));
}

TEST_F(LoggedAccess, TheCausePicksTheRuleForALoadedPointer) {
  const Address freed = device_alloc(400), short_row = device_alloc(400);
  free(freed);
  for (const Address address : {host_alloc(400) + 8, freed + 8, Address{8}, short_row + 400}) {
    launch(k, {out, table, index});
    log(access_at(address, loaded_pointer));
  }
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("error[host-pointer]"), HasSubstr("error[dangling-pointer]"),
                                      HasSubstr("through a null pointer"),
                                      HasSubstr("just past the end of a 400-byte device buffer")));
}

TEST_F(LoggedAccess, AcceptsTheDevicesHeapAndMemoryThatWasFreedAfterTheLaunch) {
  gather(table);
  free(out);
  log(access_at(Address{0x7f80'0000'0000}, loaded_pointer));
  log(access_at(out, loaded_pointer));
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(LoggedAccess, ASharedArray) {
  log(in_space(PointerOrigin::Kind::variable, MemorySpace::shared, "scan(int*)::starts", 64, 124));
  EXPECT_THAT(findings(),
              OneFinding("element 31 of the __shared__ variable `starts`, which has 16", "make the array larger"));
}

TEST_F(LoggedAccess, AConstantTable) {
  log(in_space(PointerOrigin::Kind::variable, MemorySpace::constant, "density", 24, 24));
  EXPECT_THAT(findings(), OneFinding("reads just past the end of `density`", "element 6"));
}

TEST_F(LoggedAccess, ALocalArray) {
  log(in_space(PointerOrigin::Kind::local, MemorySpace::local, "", 32, 36));
  EXPECT_THAT(findings(), OneFinding("4 bytes past the end of its local arrays", "offset 36"));
}

TEST_F(LoggedAccess, DynamicSharedMemoryThatIsMissing) {
  log(in_space(PointerOrigin::Kind::dynamic_shared, MemorySpace::shared, "", 0, 12));
  EXPECT_THAT(findings(), OneFinding("error[missing-shared-memory]", "#21", "at least 16 bytes"));
}

TEST_F(LoggedAccess, DynamicSharedMemoryThatIsShort) {
  log(in_space(PointerOrigin::Kind::dynamic_shared, MemorySpace::shared, "", 256, 256));
  EXPECT_THAT(findings(), OneFinding("error[buffer-overflow]", "extern __shared__", "third value"));
}

TEST_F(LoggedAccess, AcceptsAnEndPointerAndABiasedOne) {
  gather(index);  // the end of the table
  log(indexed(table + 16380), index);
  gather(table + 4000);
  log(indexed(index + 8), table);
  log(indexed(out + 8), table);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(LoggedAccess, AcceptsAStrideAndAnOffsetThatLeadToAnotherBuffer) {
  const Address far = device_alloc(400);
  launch(kernel("_Z1kPfx", 2), {out, Address{(far - out) / 4}});
  log(access_at(far + 40, argument(1)), out);
  upload(index, host_words({Address{far - table}}), 8);
  gather(table);
  log(indexed(far + 40), table);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(LoggedAccess, OnlyASignedWordMayLeadFarIntoAnotherBuffer) {
  const Address small = device_alloc(400), large = device_alloc(1 << 20), reached = large + 500000;
  const Address step{(reached - small) / 4};
  launch(kernel("_Z1kPfx", 2), {small, step});
  log(access_at(reached, argument(1)), small);
  EXPECT_THAT(findings(), IsEmpty());
  launch(kernel("_Z1kPfm", 2), {small, step});
  log(access_at(reached, argument(1)), small);
  EXPECT_THAT(findings(), OneFinding("buffer-overflow", "past the end of argument 1"));
}

TEST_F(LoggedAccess, TwoIndicesOfATableAreNoDistance) {
  const Address reached = device_alloc(1 << 20) + 500000;
  upload(index, host_words({Address{(reached - table) / 4}}), 8);
  gather(table);
  log(indexed(reached), table);
  EXPECT_THAT(findings(), OneFinding("buffer-overflow", "past the end of argument 2"));
}

TEST_F(LoggedAccess, AdvisesLineInformationOnce) {
  for (int launches = 0; launches < 2; ++launches) {
    launch(k, {out, table, index});
    log(indexed(table + Bytes{4} * 4098, 0), table);
  }
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("-lineinfo"), Not(HasSubstr("-lineinfo"))));
}

TEST_F(LoggedAccess, ANodeIsBlamedWhereItWasRecorded) {
  const Handle graph = instantiate({{at(10).record(k, {out, table, index})}});
  at(20).launch_graph(graph);
  log(indexed(table + Bytes{4} * 4098), table);
  EXPECT_THAT(findings(), OneFinding("error[buffer-overflow]@10", "the graph was launched here@20"));
}

TEST_F(LoggedAccess, OutlivesItsLaunch) {
  gather(table);
  instruments = false;
  const auto other = kernel("", 0);
  for (std::size_t i = 0; i < LaunchHistory::capacity; ++i) at(1).launch(other, {});
  log(indexed(table + Bytes{4} * 4098), table);
  EXPECT_THAT(findings(), OneFinding("error[buffer-overflow]", "#21", "not among the last 16,384"));
}

TEST_F(LoggedAccess, AnIndexThatASkippedKernelMayHaveLeftIsOnlyAWarning) {
  tell(event::WorkSkipped{});
  gather(table);
  log(indexed(table + Bytes{4} * 4098), table);
  log(access_at(out + 16000, argument(1), 25), out);
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("warning[buffer-overflow]"), HasSubstr("error[buffer-overflow]")));
}

TEST_F(LoggedAccess, AnAddressThatOnlyTheDeviceMayKnowNeedsAFault) {
  gather(table);
  log(access_at(Address{0x1234'5678'9000}, loaded_pointer, 10));
  synchronize();
  gather(table);
  log(access_at(Address{0x4321'5678'9000}, loaded_pointer));
  EXPECT_THAT(findings(), IsEmpty());
  fault();
  EXPECT_THAT(findings(), OneFinding("error[invalid-pointer]", "wild pointer#21", "the launch faulted"));
}

TEST_F(LoggedAccess, AGridsBarrierIsNotBlamedForAFault) {
  launch(k, {out, table, index}, {{}, {}, 0, {}, true});
  log(access_at(Address{0x1234'5678'9000}, {}));
  fault();
  EXPECT_THAT(findings(), OneFinding("error[device-fault]", "`gather`"));
}

}  // namespace
}  // namespace cuvet
