namespace Primes;

// Counts the primes that read the same in both directions, with two mistakes for a profiler to find.
static class Program
{
    static void Main()
    {
        int found = 0;
        for (int number = 2; number < 4_000_000; number++)
        {
            if (IsPalindrome(number) & IsPrime(number)) found++;
        }
        Console.WriteLine($"{found} palindromic primes");
    }

    static bool IsPrime(int number)
    {
        for (int divisor = 2; divisor * divisor <= number; divisor++)
        {
            if (number % divisor == 0) return false;
        }
        return true;
    }

    static bool IsPalindrome(int number)
    {
        string digits = number.ToString();
        return digits == new string(digits.Reverse().ToArray());
    }
}
