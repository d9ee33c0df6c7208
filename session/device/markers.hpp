// A marker is a write to host memory, queued behind a launch or a copy, that tells without waiting how far a stream has
// got. It can still be read after a fault.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "session/device/graph_markers.hpp"

namespace cuvet {

// Never mark a capturing stream. Only expect and has_passed may be called under the session's lock.
class Markers {
 public:
  // Sets the stream's markers up. A context's first may wait for a running kernel, so this precedes a launch.
  void prepare(const Stream& stream);
  // The launch has been queued, and its marker is about to be.
  void expect(const Stream& stream, Sequence launch);
  void mark_launch(const Stream& stream, Sequence launch);
  std::optional<Marker> mark_copy(const Stream& stream);

  // Null if they cannot be had. `may_load` is asked before their kernel is loaded, and told if that is the first try.
  std::shared_ptr<GraphMarkers> for_new_graph(const GraphShape& shape, Handle context,
                                              const std::function<bool(bool)>& may_load);
  // Those of an executable graph; null if it has none.
  void set_for(Handle executable, std::shared_ptr<GraphMarkers> markers);
  std::shared_ptr<GraphMarkers> of(Handle executable);

  bool has_passed(Marker marker);
  // Whether every launch in the context is known to have finished.
  bool have_all_passed(Handle context);
  // How far each stream of the context has got, if all its launches were marked.
  std::vector<event::StreamReached> progress(Handle context);
  void forget(Handle context);

 private:
  struct Slot {
    std::uint64_t launch, copy;
  };
  struct Place {
    Place(const Stream& of, const Slot* at, Address at_on_device) : stream(of), slot(at), on_device(at_on_device) {}

    const Stream stream;
    const Slot* const slot;
    const Address on_device;
    std::atomic<Sequence> newest = 0;      // launch
    std::atomic<bool> is_complete = true;  // no marker of a launch was refused
  };
  struct Page {
    std::once_flag made;
    std::shared_ptr<MappedMemory> memory;  // the streams' slots and then the graphs' words; null if it could not be had
    std::map<Stream, Place*> streams;
    bool lacks_streams = false;  // it had no room for some

    std::mutex loading;  // for the rest
    bool has_tried_loading = false;
    CUfunction graph_kernel = nullptr;
  };

  // Takes the lock, and makes the page's memory.
  std::shared_ptr<Page> page_of(Handle context);
  // Null if the stream has none. The second gives it one if there is room.
  Place* known_place(const Stream& stream);
  Place* place_of(const Stream& stream);

  std::mutex mutex_;
  std::map<Handle, std::shared_ptr<Page>> pages_;    // by context
  std::deque<Place> places_;                         // none is ever freed, so that `recent_` needs no lock
  std::array<std::atomic<Place*>, 61> recent_ = {};  // by the stream's handles
  std::map<Handle, std::shared_ptr<GraphMarkers>> graphs_;
  std::atomic<std::uint64_t> copies_ = 0;
};

}  // namespace cuvet
