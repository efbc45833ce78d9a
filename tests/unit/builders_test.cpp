// Masked command lines.
#include <random>
#include <string>
#include <vector>

#include "builders/secrets.h"
#include "catch.h"
#include "kernel/files.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

using Words = std::vector<std::string>;

// Spaces divide the arguments, and "·" is a space inside one.
Words words_of(std::string_view line) {
  Words words;
  for (const std::string_view field : split(line, ' ')) {
    std::string& word = words.emplace_back(field);
    for (std::size_t place = 0; (place = word.find("·")) != std::string::npos;)
      word.replace(place, std::string_view("·").size(), " ");
  }
  return words;
}

std::string masked(const Words& command) {
  return fmt::format("{}", fmt::join(without_secrets(command), " "));
}

std::string masked_with(std::string_view form, const std::string& secret) {
  Words command = words_of(form);
  for (std::string& word : command) {
    if (const std::size_t place = word.find("§"); place != std::string::npos)
      word.replace(place, std::string_view("§").size(), secret);
  }
  return masked(command);
}

// Here even a plain word is taken for a secret.
const Words kPlacesForPasswords = {"train --password §",
                                   "train --api-key=§",
                                   "train --hf_token §",
                                   "train --pass=§",
                                   "app --db-pass §",
                                   "app --wandb-key §",
                                   "app --api-keys § §",
                                   "keytool -storepass §",
                                   "app --anything §",
                                   "app --anything=§",
                                   "app -x §",
                                   "app -c §",
                                   "python -u a.py -e ci:§",
                                   "app -password §",
                                   "app --password -§",
                                   "env DB_PASS=§ app",
                                   "env MYSQL_PWD=§",
                                   "env SECRET_KEY_BASE=§",
                                   "env OPENAI_KEY=§",
                                   "env SSHPASS=§",
                                   "env GITHUB_TOKEN_2=§",
                                   "env ANYTHING=§",
                                   "env PASSWORD=a·§",
                                   "make -j8 ANYTHING=§",
                                   "cmake -DANYTHING=§ ..",
                                   "gcc -DKEY=\"§\" a.c",
                                   "java -Ddb.login=§ Main",
                                   "train wandb.api_key=§",
                                   "app config[password]=§",
                                   "docker run --env=API_KEY=a·§",
                                   "docker run -e ANYTHING=§ image",
                                   "mysql -p§",
                                   "mysql -u root -p§ db",
                                   "sudo mysql -p§",
                                   "sshpass -p § ssh host",
                                   "zip -P § a.zip",
                                   "redis-cli -a §",
                                   "twine -p §",
                                   "cargo run -- -p§",
                                   "go run main.go -p §",
                                   "gradle -PmyLogin=§",
                                   "make user:§",
                                   "curl -u ci:§ https://example.com",
                                   "curl -uci:§",
                                   "curl --user=ci:§",
                                   "app ci:§",
                                   "curl -H Authorization:·Bearer·§",
                                   "curl -H X-Api-Key:§",
                                   "curl -H X-Anything:·§",
                                   "curl --header=Authorization:·Basic·§",
                                   "curl -d user=a&pw=§",
                                   "psql postgres://me:§@db/x",
                                   "app postgres://u:ab/§@db/x",
                                   "app postgres://u:§",
                                   "app --db=mysql://me:§@db",
                                   "git clone http://§@host/x",
                                   "app redis://a:b@one,redis://me:a@§@two",
                                   "sqlplus me/§@db",
                                   "curl https://example.com/data?page=2&anything=§",
                                   "curl https://example.com/?a=b@§",
                                   "app jdbc:sqlserver://db;password=§",
                                   "app Server=db;Uid=sa;Pwd=§;",
                                   R"(train --config={"lr":·1,·"password":·"a\"·§"})",
                                   R"(app {"anything":"§"})",
                                   "aws configure set aws_secret_access_key §",
                                   "mysqladmin password §",
                                   "app --phrase a·§·b",
                                   "sh -c app·--password·\\\n··§",
                                   "sh -c HF_TOKEN=§·train·--secret··§\ntrue",
                                   "sh -ec train·--password·'a·§'·--token\t§",
                                   "sh -c X_TOKEN=a\\·§·train",
                                   "sh -c curl·-H·'Authorization:·token·§'·example.com",
                                   "sh -c true·&&·mysql·-p§",
                                   "sh -c make;·mysql·-p§",
                                   "bash -lc ssh·host·'mysql·-p§'",
                                   "sh -c app·<<EOF\n§\nEOF",
                                   "sh -c echo·'§'·|·docker·login",
                                   "sh -c app·--token·'§",
                                   "su -c mysql·-p§",
                                   "psql -c ALTER·USER·me·IDENTIFIED·BY·'§'",
                                   "python -c login('me',·'§')",
                                   "node -e connect({pw:`§`})"};

// Here only its shape gives a secret away.
const Words kPlacesForKeys = {"app §",
                              "make §",
                              "app --name §",
                              "app --model=§",
                              "gcc -o §",
                              "app -k§",
                              "app --§",
                              "app /run/§/x",
                              "app §.json",
                              "app a,§",
                              "curl https://hooks.example.com/services/§",
                              "app pypi-§",
                              "app npm_§",
                              "sh -c echo·§·|·login",
                              "pytest a.py::test[§]"};

TEST_CASE("a weak password is masked by its place") {
  const std::string secret = GENERATE("hunter2", "swordfish", "s3cr3tV4lue", "Summer-2024");
  for (const std::string& form : kPlacesForPasswords) {
    const std::string shown = masked_with(form, secret);
    CAPTURE(shown);
    CHECK(shown.find(secret) == std::string::npos);
  }
  CHECK(masked_with("app § --pin 1234 -p 123456", "hunter2") == "app *** --pin *** -p ***");
}

TEST_CASE("no random key survives, in any place") {
  const std::string capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const std::string base62 = capitals + "abcdefghijklmnopqrstuvwxyz0123456789";
  const Words alphabets = {
      base62, base62 + "+/", base62 + "-_", capitals + "234567", "0123456789abcdef", "0123456789"};
  const std::string& alphabet = alphabets[GENERATE(range(0, 6))];
  std::mt19937 random(12);
  Words survivors;
  for (const Words& forms : {kPlacesForPasswords, kPlacesForKeys}) {
    for (const std::string& form : forms) {
      for (int round = 0; round < 50; ++round) {
        std::string secret(24 + random() % 41, ' ');
        for (char& character : secret) character = alphabet[random() % alphabet.size()];
        const std::string shown = masked_with(form, secret);
        // Nor half of it: a slash may cut off a few characters that pass for a folder.
        const std::size_t half = secret.size() / 2;
        if (shown.find(secret.substr(0, half)) != std::string::npos ||
            shown.find(secret.substr(half)) != std::string::npos)
          survivors.push_back(shown);
      }
    }
  }
  CAPTURE(survivors);
  CHECK(survivors.empty());
}

TEST_CASE("ordinary commands stay whole") {
  const std::string line = GENERATE(
      "pytest -x -q tests/test_data.py::TestLoad::test_big[float32-1000] -k load·and·not·slow",
      "python3 -m pytest -n 4 -p xdist --tb=short --junitxml=a.xml --maxfail=2 -m gpu tests",
      "ctest --test-dir build -j8 --output-on-failure -R ^unit_.*$ -C Release",
      "make -j8 VAR=1 CC=clang CFLAGS=-O2 -C build all install", "ninja -C build -k 0 check-llvm",
      "cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DWITH_CUDA=ON",
      "meson test -C build --suite unit", "bazel test //src/... --config=ci",
      "torchrun --nproc_per_node=8 --nnodes 2 --master_addr 10.0.0.12 train.py --lr 3e-4",
      "python train.py --model meta-llama/Llama-3.1-8B --dtype bfloat16 --device cuda:0",
      "python -u train.py --max-tokens 512 --tokenizer=gpt2 --key-file /etc/ssl/a.pem",
      "python train.py model=resnet50 trainer.max_epochs=10 data.path=/data/train.parquet",
      "python -c import·torch;·x·=·torch.zeros(10**9);·print(x.sum())",
      "python -m http.server 8000", "python -m pip install -r requirements.txt",
      "gcc -O2 -g -Wall -pthread -std=c++20 -Iinclude -I/usr/include/x86_64-linux-gnu -c a.cpp",
      "g++ -o app main.o -L../lib -lssl -Wl,-rpath,/opt/lib -fsanitize=address,undefined -DNDEBUG",
      "/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus -quiet -imultiarch x86_64-linux-gnu -D_GNU_SOURCE "
      "a.cpp -dumpbase a.cpp -mtune=generic -march=x86-64 -fasynchronous-unwind-tables",
      "nvcc -arch=sm_90 -O3 kernel.cu", "rustc --crate-name serde_json --edition=2021 src/lib.rs",
      "java -Xmx4g -Xss512k -XX:+UseG1GC -XX:MaxRAMPercentage=75 -jar target/app-1.0.jar",
      "java -cp lib/a.jar:/opt/b.jar -Dfile.encoding=UTF-8 com.example.Main",
      "cargo test --release -p my_crate --features simd,gpu cache::evicts -- --nocapture",
      "go test -race -run TestCache ./...", "node --max-old-space-size=4096 dist/index.js",
      "npm run build", "npm run test:unit", "bazel test //src/foo:bar_test",
      "./gradlew :app:assembleDebug", "tox -e py311", "./unit --gtest_filter=Foo.Bar:Baz.*",
      "cmake -DCMAKE_BUILD_TYPE:STRING=Release", "mpirun -n 4 ./solver --steps 1000 input.dat",
      "tar -czf out.tar.gz data", "./unit --gtest_filter=Cache.Evicts*",
      "timeout 60 env OMP_NUM_THREADS=4 python3 run.py",
      "git clone --depth 1 https://example.com:8080/group/project.git", "rsync -avz src/ /mnt/b",
      "sh -c cd·build·&&·make·-j$(nproc)·2>&1·|·tee·\"$HOME/build.log\";·exit·$?",
      "bash -ec for·i·in·1·2·3;·do·./bench·--size·$i·>·out.txt;·done", "ls größe 模型 ...");
  const Words command = words_of(line);
  CHECK(without_secrets(command) == command);
}

TEST_CASE("what surrounds a secret stays") {
  const auto shown = [](std::string_view line) { return masked(words_of(line)); };
  CHECK(shown("sh -c A_TOKEN='a·b'·train·--token·c·--lr·1") ==
        "sh -c A_TOKEN=*** train --token *** --lr 1");
  CHECK(shown("curl https://me:a@host/v1/data?sig=b") == "curl https://***@host/v1/data?***");
  CHECK(shown("curl -H X-Api-Key:·abc https://example.com") ==
        "curl -H X-Api-Key:*** https://example.com");
  CHECK(shown("mysql -pabc --batch shop") == "mysql -p*** --batch shop");
  CHECK(shown("as -o /tmp/ccA3xZ9q.o") == "as -o /tmp/***.o");
  CHECK(shown("login --password-stdin --retries 3") == "login --password-stdin --retries 3");
}

}  // namespace
}  // namespace memwatch::report
