"""Text transforms, alone and in a pipeline."""

from ..case import case

PRELUDE = r"""
import os
import tempfile

import mindspore.dataset as ds
from mindspore.dataset import text, transforms

LINES = ["the cat sat on the mat", "a dog", "the dog saw a cat and the cat ran", "zebra"]
MIXED = "Héllo, WORLD!\t中文 [CLS] [unused3] unplayable\u200b ﬁne Straße 3.5$ [mask]"
UNMARKED = MIXED.replace("[CLS]", "")
PIECES = text.Vocab.from_list("hello world un ##play ##able fine 中 , [CLS] stras ##se".split(), ["[UNK]"])


def listed(value):
    if isinstance(value, (tuple, list)):
        return [listed(each) for each in value]
    return [value.dtype.kind if value.dtype.kind in "SU" else str(value.dtype), list(value.shape), value.tolist()]


def applied(value, *steps):
    return [listed(step(np.array(value))) for step in steps]


def with_file(name, content, use):
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, name), "w", encoding="utf-8") as file:
            file.write(content)
        return use(file.name)


def entries(vocab):
    return sorted(vocab.vocab().items())


def words():
    return ds.NumpySlicesDataset({"text": LINES}, shuffle=False).map(text.WhitespaceTokenizer())


def batches(path, pad):
    data = ds.TextFileDataset(path, shuffle=False).map([text.CaseFold(), text.BasicTokenizer()])
    vocab = text.Vocab.from_dataset(data, top_k=5, special_tokens=["<pad>", "<unk>", "<s>"])
    data = data.map([text.Truncate(6), text.AddToken("<s>"), text.Lookup(vocab, "<unk>")], "text")
    return list(pad(data).create_tuple_iterator(num_epochs=1))


def pieces(path):
    kind = text.SentencePieceModel.CHAR
    vocab = text.SentencePieceVocab.from_file([path], 20, 1.0, kind, {})
    other = text.SentencePieceVocab.from_dataset(ds.TextFileDataset(path), ["text"], 20, 1.0, kind, {})
    text.SentencePieceVocab.save_model(other, os.path.dirname(path), "saved.model")
    saved = os.path.join(os.path.dirname(path), "saved.model")
    out = text.SPieceTokenizerOutType
    return applied("a cat", text.SentencePieceTokenizer(vocab, out.STRING), text.SentencePieceTokenizer(saved, out.INT))
"""
VECTORS = r"'the 1 2 3\ncat 0.5 -1 2\ndog 4 4 4\n'"

EXPRESSIONS = [
    *(
        rf"with_file('lines.txt', '\n'.join(LINES).title(), lambda path: batches(path, lambda data: data.{padded}))"
        for padded in ("map(transforms.PadEnd([5], 0)).batch(3)", "padded_batch(2, pad_info={})")
    ),
    r"with_file('lines.txt', '\n'.join(LINES), pieces)",
    "entries(text.Vocab.from_dataset(words(), 'text', (2, 3), None, ['<end>'], False))",
    "entries(text.Vocab.from_list(['b', 'a'], ['<x>'], False)), entries(text.Vocab.from_dict({'a': 7}))",
    r"entries(with_file('v.txt', 'b,1\na;2\n\nc d\nz\n', lambda path: text.Vocab.from_file(path, ';,', 4, ['<x>'])))",
    "PIECES.tokens_to_ids('un'), PIECES.tokens_to_ids(['un', 'no']), PIECES.tokens_to_ids(np.array(['un']))",
    "PIECES.ids_to_tokens(1), PIECES.ids_to_tokens([2, 99]), PIECES.ids_to_tokens([])",
    "applied([['un', 'no']], text.Lookup(PIECES, '[UNK]', ms.int64)), applied('un', text.Lookup(PIECES))",
    *(
        f"applied({source}, text.WhitespaceTokenizer(True), text.UnicodeCharTokenizer(True), text.BasicTokenizer())"
        for source in (r"' é中\u00a0b\x1fc  d'", "''", "' '")
    ),
    "applied(MIXED, text.BasicTokenizer(with_offsets=True))",
    "applied(UNMARKED, text.BasicTokenizer(True, with_offsets=True))",
    "applied(MIXED, text.BasicTokenizer(False, True, text.NormalizeForm.NFKC, False))",
    "applied(MIXED, text.BasicTokenizer(True, preserve_unused_token=False))",
    "applied(UNMARKED, text.BertTokenizer(PIECES, lower_case=True, with_offsets=True))",
    "applied(MIXED, text.BertTokenizer(PIECES, max_bytes_per_token=6, unknown_token='', with_offsets=True))",
    "applied(['unplayable', 'no', 'hello'], text.WordpieceTokenizer(PIECES, with_offsets=True))",
    "applied(['unplayed'], text.WordpieceTokenizer(PIECES))",
    "applied('unplayable', text.WordpieceTokenizer(PIECES, '##', 4, '?', True))",
    r"applied(MIXED, text.RegexTokenizer(r'\s+|\p{Han}|[\x{21}-\x{2C}]', r'\p{Han}', True), text.RegexTokenizer('.'))",
    r"applied(MIXED, text.RegexReplace(r'(\p{Lu})(\w)', r'$2\$$1'), text.RegexReplace('[a-l]', '_', False))",
    "applied([MIXED], text.CaseFold(), text.NormalizeUTF8(), text.NormalizeUTF8(text.NormalizeForm.NFD))",
    "applied('a-b', text.PythonTokenizer(lambda line: line.split('-')))",
    "applied(list('abc'), text.Ngram([2, 4]), text.Ngram(3, ('<', 5), ('>', 1), '+'), text.AddToken('end', False))",
    "applied([1, 2, 3], text.SlidingWindow(2), text.SlidingWindow(4, -1), text.Truncate(2))",
    "applied([['a', 'b'], ['c', 'd']], text.AddToken('go'), text.Truncate(1))",
    "[listed(text.TruncateSequencePair(5)(np.arange(m), np.arange(n))) for m, n in ((4, 4), (9, 1), (1, 9), (2, 2))]",
    "applied(['1', '-2.5', '30'], text.ToNumber(ms.int8), text.ToNumber(ms.float32))",
    "text.to_str(text.to_bytes(np.array(['é']), 'latin1'), 'cp437').tolist()",
    *(
        f"applied({words}, text.ToVectors(with_file({name!r}, {content}, {read}), {options}))"
        for words, name, content, read, options in (
            ("['the', 'Cat', 'ant']", "v.txt", VECTORS, "text.Vectors.from_file", "[1.0, 1.0, 0.0], True"),
            ("['dog']", "glove.6B.50d.txt", VECTORS, "lambda path: text.GloVe.from_file(path, 2)", ""),
            ("'cat'", "v.vec", rf"'3 3\n' + {VECTORS}", "text.FastText.from_file", ""),
        )
    ),
]
REFUSED = [
    "text.Vocab.from_list(['a'], ['a'])",
    "applied(['no'], text.Lookup(PIECES))",
    "applied(['a b'], text.WhitespaceTokenizer())",
    "applied(3, text.CaseFold())",
    "applied('300', text.ToNumber(ms.int8))",
    "applied('many', text.ToNumber(ms.float32))",
]

CASES = [
    case(code, prelude=PRELUDE, grad=False, host=True, raises=code in REFUSED) for code in (*EXPRESSIONS, *REFUSED)
]
