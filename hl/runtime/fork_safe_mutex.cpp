#include "hl/runtime/fork_safe_mutex.h"

#include <pthread.h>

#include <unordered_set>

namespace hl::detail {
namespace {

std::mutex registry_mutex;
std::unordered_set<std::mutex*>* registry = nullptr;  // Never destroyed, so usable during exit.

void lock_all() {
  registry_mutex.lock();
  for (std::mutex* mutex : *registry) mutex->lock();
}

void unlock_all() {
  for (std::mutex* mutex : *registry) mutex->unlock();
  registry_mutex.unlock();
}

__attribute__((constructor)) void register_fork_handlers() {
  registry = new std::unordered_set<std::mutex*>;
  pthread_atfork(lock_all, unlock_all, unlock_all);
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::lock_guard lock(registry_mutex);
  registry->insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard lock(registry_mutex);
  registry->erase(this);
}

}  // namespace hl::detail
