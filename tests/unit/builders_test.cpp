// Masked command lines.
#include <string>
#include <vector>

#include "builders/secrets.h"
#include "catch.h"

namespace memwatch::report {
namespace {

using Words = std::vector<std::string>;

TEST_CASE("secrets in a command line are masked") {
  const Words command = GENERATE(
      Words{"train", "--password", "hunter2"}, Words{"train", "--api-key=hunter2"},
      Words{"train", "--hf_token", "hunter2"},
      Words{"env", "AWS_SECRET_ACCESS_KEY=hunter2", "train"},
      Words{"train", "wandb.api_key=hunter2"}, Words{"psql", "postgres://me:hunter2@db/x"},
      Words{"train", "--db=mysql://me:hunter2@db"},
      Words{"curl", "-H", "Authorization: Bearer hunter2"},
      Words{"sh", "-c", "HF_TOKEN=hunter2 train --secret  hunter2\ntrue"},
      Words{"curl", "https://example.com/data?page=2&token=hunter2"},
      Words{"train", "--hub=https://example.com/data?token=hunter2"},
      Words{"curl", "--header=Authorization: Basic hunter2"},
      Words{"curl", "-H", "X-Api-Key:hunter2"}, Words{"docker", "run", "--env=API_KEY=a hunter2"},
      Words{"env", "PASSWORD=a hunter2"},
      Words{"train", R"(--config={"lr": 1, "password": "a\" hunter2"})"},
      Words{"train", "--db", "Server=a;Password=hunter2;Port=1"},
      Words{"git", "clone", "https://hunter2@example.com/a.git"},
      Words{"train", "redis://a:b@one,redis://me:a@hunter2@two"},
      Words{"sh", "-ec", "train --password 'a hunter2' --token\thunter2 X_TOKEN=a\\ hunter2"},
      Words{"sh", "-c", "curl -H 'Authorization: token hunter2' example.com"},
      Words{"train", "--private-key", "hunter2"}, Words{"train", "--pass=hunter2"},
      Words{"login", "hf_AAAAAAAAAAAAAAAAhunter2"});
  CAPTURE(command);
  const Words masked = without_secrets(command);
  CHECK(masked.size() == command.size());
  CHECK(masked[0] == command[0]);
  for (const std::string& word : masked) CHECK(word.find("hunter2") == std::string::npos);
}

TEST_CASE("a script keeps what follows its secret") {
  CHECK(without_secrets({"sh", "-c", "A_TOKEN='a b' train --token c --lr 1"})[2] ==
        "A_TOKEN=*** train --token *** --lr 1");
  CHECK(without_secrets({"https://me:a@host/?sig=b&page=2"})[0] ==
        "https://me:***@host/?sig=***&page=2");
}

TEST_CASE("the rest of a command line is left alone") {
  const Words command = {"train",
                         "--max-tokens",
                         "512",
                         "--tokenizer=gpt2",
                         "token",
                         "x",
                         "",
                         "https://example.com:8080/a@b",
                         "a  b ",
                         "test_token::test_secret",
                         "--first-pass",
                         "ssh://git@host/a",
                         "hf_models_for_the_second_run",
                         "--password"};
  CHECK(without_secrets(command) == command);
}

}  // namespace
}  // namespace memwatch::report
