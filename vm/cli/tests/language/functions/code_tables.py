# Branches, hashes and cycles of code objects.
import marshal


async def drain(source):
    async for item in source:
        if item:
            break


code = drain.__code__
print(list(code.co_branches()))
pair = (lambda a, b: 0).__code__
print(hash(pair.replace(co_posonlyargcount=1)) == hash(pair), hash(pair.replace()) == hash(pair))

holder = []
holder.append(code.replace(co_consts=(*code.co_consts, holder)))
try:
    marshal.dumps(holder[0])
except ValueError as error:
    print(error)
