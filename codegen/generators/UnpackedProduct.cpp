// Floats times quantized weights, for many rows. Taking each word apart for
// each tile of rows would cost nearly as much as its products, so a thread
// turns a block of panels into floats once, in its scratch memory.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Dots.h"
#include "codegen/generators/PackedProduct.h"

namespace rlx {
namespace {

/// The floats share L2 with the words and with the rows.
constexpr int64_t blocksInL2 = 3;

class UnpackedProduct {
public:
  explicit UnpackedProduct(const PackedProduct &product)
      : p(product), parts(p.microkernel.leftParts),
        ofFloats(p.kernel.target, DType::F32, p.microkernel.panelWidth),
        panelSize(p.depth * parts * ofFloats.panelWidth), words(p.blocks) {
    llvm::append_range(words, p.steps);
  }

  void addStage(Kernel &kernel, const Dim &enabled) const {
    constexpr int64_t floatBytes = sizeof(float);
    int64_t height = ofFloats.tileRows();
    Dim perBlock = min(
        max(kernel.target.l2Bytes / blocksInL2 / max(panelSize * floatBytes, 1),
            1),
        p.panels);
    Grid grid{{ceilDiv(p.panels, max(perBlock, 1)),
               ceilDiv(p.rows, height) * enabled},
              perBlock * panelSize * height / kernel.width,
              perBlock * panelSize * floatBytes};
    kernel.addStage(grid, [&](Task &task) {
      Emitter &e = task.e;
      Dim first = task.index[0] * perBlock;
      auto forEachPanel = [&](auto body) {
        e.loop(first, min(first + perBlock, p.panels), [&](const Dim &panel) {
          Buffer floats =
              Buffer{task.scratch, DType::F32}.at((panel - first) * panelSize);
          e.block(panel, ofFloats.panelWidth, p.columns,
                  [&](Columns columns) { body(floats, columns); });
        });
      };
      task.onNewGroup([&] {
        forEachPanel([&](const Buffer &floats, Columns columns) {
          unpack(task, floats, columns);
        });
      });
      Shape rows;
      // The last tile repeats the last row.
      for (int64_t i = 0; i < height; ++i)
        rows.push_back(e.let(min(task.index[1] * height + i, p.rows - 1)));
      forEachPanel([&](const Buffer &floats, Columns columns) {
        multiply(task, floats, rows, columns);
      });
    });
  }

private:
  Dim addressOf(const Bindings &at, const Dim &part, const Lanes &lanes) const {
    Dim word = at.of(linearize(words, p.formula.extentsOf(words)));
    return (word * parts + part) * ofFloats.panelWidth +
           lanes.begin % ofFloats.panelWidth + Emitter::lane();
  }

  void unpack(Site &site, const Buffer &floats, Columns columns) const {
    Vals none;
    site.loops(words, Bindings().with(p.panelRow, 0), none, [&](auto &at) {
      for (const Lanes &lanes : columns) {
        auto load = [&](const Element *packed) {
          return p.microkernel.loadRight(site, packed, p.inPanels, at, lanes);
        };
        Val word = load(p.rhs), scale = load(p.scales[0]);
        for (int64_t part = 0; part < parts; ++part) {
          Val steps = signedField(word, part, p.microkernel.form->bits);
          floats.store(
              site.e.splat(convert(steps, DType::I32, DType::F32) * scale),
              addressOf(at, part, lanes));
        }
      }
    });
  }

  void multiply(Site &site, const Buffer &floats, const Shape &rows,
                Columns columns) const {
    RegisterTile tile(site.e, ofFloats, rows.size(), columns);
    site.loops(words, {}, tile.sums, [&](const Bindings &at) {
      for (int64_t part = 0; part < parts; ++part)
        tile.step(
            [&](size_t i, int64_t) {
              return site.value(p.lhs,
                                at.with(p.row, rows[i]).with(p.inStep, part));
            },
            [&](int64_t, const Lanes &lanes) {
              return floats.load(addressOf(at, part, lanes));
            });
    });
    tile.interleaveSums([&](size_t i, const Lanes &lanes, Val sum) {
      site.finish(p.store,
                  Bindings().with(p.row, rows[i]).with(p.column, lanes), sum);
    });
  }

  const PackedProduct &p;
  /// The weights in a word.
  int64_t parts;
  Microkernel ofFloats;
  Dim panelSize;
  /// The variables that run over the rows of a panel.
  Nest words;
};

} // namespace

void addUnpackingStage(Kernel &kernel, const PackedProduct &product,
                       const Dim &enabled) {
  UnpackedProduct(product).addStage(kernel, enabled);
}

} // namespace rlx
