#include <fstream>
#include <string>

int main() {
    {
        std::ofstream out("text");
        for (int i = 0; i < 5000; i++) out << i << '\n';
        out << std::string(100000, 'x');
    }
    std::ifstream in("text");
    for (std::string line; std::getline(in, line);) continue;
}
