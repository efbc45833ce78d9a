// A toy training loop with a classic leak: the loss history holds on to every step's activations.
// The call that fails is the optimizer's, which is innocent.
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>
#include <vector>

using Tensor = std::vector<float>;
constexpr std::size_t kWeights = 2 << 20;
constexpr std::size_t kActivations = 768 << 10;

struct Loss {
  float value;
  std::shared_ptr<Tensor> activations;
};

struct Model {
  Model() : weights(kWeights, 0.5F) {}

  [[nodiscard]] Loss forward(const Tensor& batch) const {
    auto activations = std::make_shared<Tensor>(kActivations);
    for (std::size_t i = 0; i < kActivations; ++i) {
      (*activations)[i] = weights[i] * batch[i % batch.size()];
    }
    return {activations->back(), activations};
  }

  Tensor weights;
};

struct Optimizer {
  Optimizer() : momentum(kWeights) {}

  void step(Model& model, const Loss& loss) {
    const Tensor gradient(kWeights, loss.value);
    for (std::size_t i = 0; i < kWeights; ++i) {
      momentum[i] = 0.9F * momentum[i] + gradient[i];
      model.weights[i] -= 0.001F * momentum[i];
    }
  }

  Tensor momentum;
};

Tensor load_batch(int step) {
  Tensor batch(16 << 10, 1.0F / static_cast<float>(step + 1));
  return batch;
}

void train(int steps) {
  Model model;
  Optimizer optimizer;
  std::vector<Loss> history;
  for (int step = 0; step < steps; ++step) {
    const Tensor batch = load_batch(step);
    history.push_back(model.forward(batch));
    optimizer.step(model, history.back());
    if (step % 50 == 0) std::printf("step %d: loss %.4f\n", step, history.back().value);
    std::fflush(stdout);
  }
}

int main(int count, char** arguments) {
  try {
    train(count == 3 ? std::atoi(arguments[2]) : 10);
  } catch (const std::bad_alloc& error) {
    std::fprintf(stderr, "train: %s\n", error.what());
    return 1;
  }
}
